berth_library(adapters
  SOURCES acp.cc acp_shapes.cc adapter.cc codex.cc codex_shapes.cc driver.cc translate.cc
  LINK berth_core berth_rpc)
