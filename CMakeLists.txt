cmake_minimum_required(VERSION 3.22)
project(berth VERSION 0.1.0 LANGUAGES CXX)

option(BERTH_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})
option(BERTH_WERROR "Treat compiler warnings as errors" OFF)
option(BERTH_PCH "Use a precompiled header" ON)
set(BERTH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Each folder depends only on folders before it.
foreach(folder base io rpc keeper core adapters homes journal daemon client sdk cli models tools
               builtin)
  add_subdirectory(src/${folder})
endforeach()
