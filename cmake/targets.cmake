# The three kinds of target in this project, and the settings that they share.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(BERTH_CCACHE ccache)
if(BERTH_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this sloppiness ccache skips every file that uses the precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${BERTH_CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Winvalid-pch
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports these inside std::string and std::optional, where they are false.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -fpch-preprocess)
else()
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()
if(BERTH_WERROR)
  add_compile_options(-Werror)
endif()
if(BERTH_SANITIZE)
  add_compile_options(-fsanitize=${BERTH_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${BERTH_SANITIZE})
endif()
# Each wing adds its own folder and no other, so an include from another wing does not compile.
include_directories(${PROJECT_SOURCE_DIR}/src/common)
add_compile_definitions(BERTH_VERSION="${PROJECT_VERSION}" FMT_SHARED)

# For code that goes into the SDK's shared library.
function(berth_make_pic target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    DEFINE_SYMBOL "")
endfunction()

if(BERTH_PCH)
  # A precompiled header fits only code that is compiled alike.
  foreach(pch berth_pch berth_pic_pch)
    add_library(${pch} OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/cmake/pch.cc)
    target_link_libraries(${pch} PRIVATE Boost::json fmt::fmt tl::expected)
    target_precompile_headers(${pch} PRIVATE
      <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional>
      <ranges> <set> <string> <thread> <variant> <vector>
      <boost/describe.hpp> <boost/json/value.hpp> <fmt/format.h> <tl/expected.hpp>)
  endforeach()
  berth_make_pic(berth_pic_pch)
endif()

# FOLDERS stands for their sources, apart from main.cc, the tests and the names that match EXCEPT.
function(berth_target target)
  cmake_parse_arguments(ARG "NO_PCH;PIC" "EXCEPT" "FOLDERS;SOURCES;LINK" ${ARGN})
  foreach(folder ${ARG_FOLDERS})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    list(FILTER sources EXCLUDE REGEX "(/main|_test)\\.cc$")
    if(ARG_EXCEPT)
      list(FILTER sources EXCLUDE REGEX "/(${ARG_EXCEPT})\\.cc$")
    endif()
    list(APPEND ARG_SOURCES ${sources})
  endforeach()
  target_sources(${target} PRIVATE ${ARG_SOURCES})
  target_link_libraries(${target} PUBLIC ${ARG_LINK})
  set(pch berth_pch)
  if(ARG_PIC)
    berth_make_pic(${target})
    set(pch berth_pic_pch)
  endif()
  if(BERTH_PCH AND NOT ARG_NO_PCH)
    target_precompile_headers(${target} REUSE_FROM ${pch})
  endif()
endfunction()

# berth_library(NAME FOLDERS ... LINK ... [NO_PCH] [PIC]) makes the static library berth_NAME.
function(berth_library name)
  add_library(berth_${name} STATIC EXCLUDE_FROM_ALL)
  berth_target(berth_${name} ${ARGN})
endfunction()

# berth_program(NAME SOURCES ... LINK ... [NO_PCH]) makes an installed program.
function(berth_program name)
  add_executable(${name})
  berth_target(${name} ${ARGN})
  install(TARGETS ${name})
  set_property(GLOBAL APPEND PROPERTY BERTH_PROGRAM_TARGETS ${name})
endfunction()

if(BERTH_TESTS)
  add_custom_target(unit_tests)
endif()

# berth_test(NAME SOURCES ... LINK ... [NO_PCH]) makes NAME_test, which ctest runs.
function(berth_test name)
  if(NOT BERTH_TESTS)
    return()
  endif()
  add_executable(${name}_test)
  berth_target(${name}_test ${ARGN})
  add_dependencies(unit_tests ${name}_test)
  target_link_libraries(${name}_test PRIVATE GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
endfunction()
