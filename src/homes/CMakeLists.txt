berth_library(homes
  SOURCES claude.cc codex.cc codex_turns.cc copilot.cc files.cc homes.cc turns.cc
  LINK berth_adapters berth_io SQLite::SQLite3)
berth_test(homes SOURCES homes_test.cc LINK berth_homes)
# The layouts use the same names for their parts.
set_source_files_properties(claude.cc codex.cc copilot.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
