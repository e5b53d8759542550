berth_library(bridges SOURCES link.cc mcp.cc LINK berth_adapters berth_client berth_peer)
berth_library(acp_bridge SOURCES acp/seat.cc acp/server.cc acp/updates.cc LINK berth_bridges)
berth_program(berth-copilot
  SOURCES copilot/attachment.cc copilot/connection.cc copilot/events.cc copilot/lifecycle.cc
          copilot/main.cc copilot/methods.cc copilot/shapes.cc
  LINK berth_bridges)
berth_library(app_server
  SOURCES app_server/channel.cc app_server/methods.cc app_server/server.cc app_server/shapes.cc
          app_server/subscription.cc app_server/transcript.cc
  LINK berth_bridges)
add_subdirectory(web)
