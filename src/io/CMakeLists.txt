# The static keeper links this library, so it needs nothing but libc and the standard library.
berth_library(io NO_PCH
  SOURCES daemon_start.cc fd.cc file.cc paths.cc process.cc socket.cc system.cc
  LINK tl::expected)
