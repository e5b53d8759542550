berth_library(rpc PIC SOURCES framer.cc message.cc pending.cc LINK berth_base)
berth_test(rpc SOURCES rpc_test.cc LINK berth_rpc)
berth_library(peer SOURCES peer.cc LINK berth_rpc berth_io Threads::Threads)
berth_test(peer SOURCES peer_test.cc LINK berth_peer)
