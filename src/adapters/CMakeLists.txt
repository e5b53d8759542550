berth_library(adapters
  SOURCES acp.cc acp_extension.cc acp_replies.cc acp_shapes.cc adapter.cc claude.cc claude_shapes.cc
          codex.cc codex_shapes.cc copilot.cc copilot_shapes.cc driver.cc mcp.cc translate.cc
  LINK berth_core berth_rpc)
