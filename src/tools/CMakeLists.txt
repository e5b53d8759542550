berth_library(tools
  SOURCES edit.cc files.cc jobs.cc mcp.cc overflow.cc search.cc toolbox.cc
  LINK berth_pattern berth_peer)
berth_test(tools SOURCES tools_test.cc LINK berth_tools berth_schema)
