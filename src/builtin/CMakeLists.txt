include_directories(.)

berth_library(models FOLDERS models LINK berth_base berth_io CURL::libcurl Threads::Threads)
berth_test(models SOURCES models/model_test.cc models/protocols_test.cc LINK berth_models)

berth_library(tools FOLDERS tools LINK berth_keeping berth_models berth_rpc berth_schema ${BERTH_STB})
berth_test(tools SOURCES tools/mcp_test.cc tools/tools_test.cc LINK berth_tools)

berth_library(builtin FOLDERS agent
  LINK berth_api berth_config berth_protocols berth_records berth_terminal berth_tools ${BERTH_YAML})
berth_test(builtin SOURCES agent/front_matter_test.cc agent/front_matter.cc LINK berth_base ${BERTH_YAML})
berth_program(berth-agent SOURCES agent/main.cc LINK berth_builtin)
# Or each command's reaper, which is a fork, would look up the same symbols again.
target_link_options(berth-agent PRIVATE -Wl,-z,now)
