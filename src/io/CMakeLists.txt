# The static keeper links this library, so it needs nothing but libc and the standard library.
berth_library(io NO_PCH PIC
  SOURCES daemon_start.cc fd.cc file.cc identity.cc log.cc loopback.cc paths.cc process.cc reaper.cc
          run.cc service.cc socket.cc system.cc
  LINK tl::expected)
berth_library(loop NO_PCH SOURCES loop.cc stream.cc LINK berth_io Boost::headers Threads::Threads)
