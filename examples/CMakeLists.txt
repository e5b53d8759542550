# A project of its own, on an installed berth:
#
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.22)
project(berth_examples LANGUAGES CXX)

if(NOT TARGET berth::sdk)
  find_package(berth 0.1 REQUIRED)
endif()

foreach(example hello streaming host_tool review)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE berth::sdk)
endforeach()
