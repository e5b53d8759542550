berth_library(client PIC
  SOURCES client.cc connection.cc dialer.cc remote.cc wait.cc
  LINK berth_rpc berth_io)
berth_test(client SOURCES client_test.cc LINK berth_client Threads::Threads)
