# `berth schema` needs no daemon, so the schema is compiled in.
set(schema_file ${PROJECT_SOURCE_DIR}/src/daemon/schema.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema_file})
file(READ ${schema_file} schema)
file(CONFIGURE OUTPUT schema.inc CONTENT "R\"schema(@schema@)schema\"\n" @ONLY)

berth_library(display SOURCES display.cc LINK berth_base)
berth_library(cli
  SOURCES account_command.cc acp_command.cc app_server_command.cc
          agent_commands.cc ask_commands.cc ask_dialog.cc command.cc console.cc
          context.cc conversation_commands.cc daemon_commands.cc foreground.cc help.cc
          log_commands.cc message_commands.cc parse.cc session_commands.cc table.cc transcript.cc
          turn_watch.cc views.cc
  LINK berth_acp_bridge berth_app_server
       berth_bridges berth_display berth_client CLI11::CLI11 Threads::Threads)
target_include_directories(berth_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
berth_program(berth SOURCES main.cc LINK berth_cli)
berth_test(cli SOURCES cli_test.cc transcript_test.cc LINK berth_cli)
