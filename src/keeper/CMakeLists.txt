# There is one keeper per live agent, so it is static and links no Boost.
include_directories(.)
berth_library(keeper NO_PCH FOLDERS . LINK berth_keeping)
berth_program(berth-keeper NO_PCH SOURCES main.cc LINK berth_keeper)
if(NOT BERTH_SANITIZE)
  target_link_options(berth-keeper PRIVATE -static)
endif()
