cmake_minimum_required(VERSION 3.22)
project(berth VERSION 0.1.0 LANGUAGES CXX)

option(BERTH_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})
option(BERTH_PROGRAMS "Build the daemon and the other programs, and not only the SDK" ON)
option(BERTH_WERROR "Treat compiler warnings as errors" OFF)
option(BERTH_PCH "Use a precompiled header" ON)
set(BERTH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Each folder depends only on folders before it.
set(folders base io rpc keeper core adapters homes journal daemon client sdk bridges cli tui models
            tools builtin sim fuzz)
if(NOT BERTH_PROGRAMS)
  set(folders base io rpc client sdk)
endif()
foreach(folder ${folders})
  add_subdirectory(src/${folder})
endforeach()
include(cmake/package.cmake)
if(BERTH_PROGRAMS AND PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

if(BERTH_PROGRAMS AND NOT PROJECT_IS_TOP_LEVEL)
  # Whatever links the SDK needs a daemon to start.
  get_property(programs GLOBAL PROPERTY BERTH_PROGRAM_TARGETS)
  add_dependencies(berth_sdk ${programs})
endif()
if(BERTH_TESTS)
  # For clang-tidy. scripts/build-examples builds them as a user would.
  add_subdirectory(examples EXCLUDE_FROM_ALL)
endif()
