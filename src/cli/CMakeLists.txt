# `berth schema` needs no daemon, so the schema is compiled in.
set(schema_file ${PROJECT_SOURCE_DIR}/src/daemon/schema.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema_file})
file(READ ${schema_file} schema)
file(CONFIGURE OUTPUT schema.inc CONTENT "R\"schema(@schema@)schema\"\n" @ONLY)

berth_library(display SOURCES ask_dialog.cc display.cc table.cc views.cc LINK berth_base)
berth_library(cli
  SOURCES account_command.cc acp_command.cc agent_commands.cc app_server_command.cc ask_commands.cc
          command.cc console.cc context.cc conversation_commands.cc daemon_commands.cc
          doctor.cc foreground.cc help.cc history_commands.cc hosts.cc log_commands.cc
          markdown_export.cc message_commands.cc parse.cc session_commands.cc shell_support.cc
          screen_commands.cc transcript.cc turn_watch.cc web_command.cc
  LINK berth_acp_bridge berth_app_server berth_tui
       berth_bridges berth_config berth_display berth_client CLI11::CLI11 Threads::Threads)
target_include_directories(berth_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
berth_program(berth SOURCES main.cc LINK berth_cli)
berth_test(cli SOURCES cli_test.cc transcript_test.cc LINK berth_cli)
