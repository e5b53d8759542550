berth_library(tui SOURCES app.cc ask_panel.cc chat.cc history.cc input.cc layout.cc picker.cc
   terminal.cc
  LINK berth_bridges berth_client berth_display Threads::Threads)
berth_test(tui SOURCES tui_test.cc LINK berth_tui)
