berth_library(sdk SOURCES client.cc connection.cc dialer.cc wait.cc LINK berth_rpc berth_io)
berth_test(sdk SOURCES sdk_test.cc LINK berth_sdk Threads::Threads)
