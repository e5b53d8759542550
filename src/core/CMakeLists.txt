berth_library(core
  SOURCES asks.cc host.cc intent.cc items.cc past.cc process.cc queue.cc session.cc step.cc turn.cc
          view.cc worktree.cc
  LINK berth_base berth_schema)
berth_test(core SOURCES limits_test.cc scenario_test.cc LINK berth_core berth_io)
set_source_files_properties(scenario_test.cc PROPERTIES
  COMPILE_DEFINITIONS BERTH_SCENARIOS="${PROJECT_SOURCE_DIR}/tests/scenarios")
