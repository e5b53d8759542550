# A user's project that fetches berth from BERTH_URL. scripts/build-examples builds it.
cmake_minimum_required(VERSION 3.22)
project(fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(berth GIT_REPOSITORY ${BERTH_URL} GIT_TAG main)
FetchContent_MakeAvailable(berth)

add_executable(hello ../../examples/hello.cc)
target_link_libraries(hello PRIVATE berth::sdk)

foreach(property COMPILE_OPTIONS LINK_OPTIONS RUNTIME_OUTPUT_DIRECTORY CXX_COMPILER_LAUNCHER)
  get_target_property(own hello ${property})
  get_target_property(given berth::sdk INTERFACE_${property})
  if(given OR (own AND NOT own STREQUAL "$ENV{CMAKE_${property}}"))
    message(FATAL_ERROR "berth imposes ${property} on its user: ${own} ${given}")
  endif()
endforeach()
if(TARGET sdk_test)
  message(FATAL_ERROR "berth imposes its tests on its user")
endif()
