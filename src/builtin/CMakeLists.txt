berth_library(builtin
  SOURCES acp_client.cc acp_server.cc budget.cc calls.cc context.cc history.cc loop.cc own_tools.cc
          prompts.cc session.cc terminal.cc
  LINK berth_display berth_homes berth_models berth_peer berth_schema berth_tools)
berth_program(berth-agent SOURCES main.cc LINK berth_builtin)
