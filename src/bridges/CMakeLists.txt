berth_library(bridges SOURCES link.cc mcp.cc LINK berth_adapters berth_client berth_peer)
