# The static keeper links io and keeping, so they need nothing but libc and the standard library.
berth_library(io NO_PCH PIC FOLDERS io LINK tl::expected)
berth_library(keeping NO_PCH PIC FOLDERS keeper LINK berth_io)
# The simulator links the rest of keeping, and has no way to start or see a program.
set_source_files_properties(keeper/reaper.cc keeper/tree.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

berth_library(base PIC FOLDERS base LINK Boost::json fmt::fmt tl::expected ${BERTH_UTF8PROC})
target_include_directories(berth_base SYSTEM PRIVATE ${DTL_INCLUDE_DIR})
berth_test(base SOURCES base/base_test.cc LINK berth_base)
berth_library(api PIC FOLDERS api LINK berth_base)
berth_test(api SOURCES api/api_test.cc LINK berth_api)
berth_library(rpc PIC FOLDERS rpc LINK berth_base berth_io Threads::Threads)
berth_test(rpc SOURCES rpc/peer_test.cc rpc/rpc_test.cc LINK berth_rpc)
if(NOT BERTH_PROGRAMS)
  return()
endif()

add_executable(api_schema EXCLUDE_FROM_ALL)
berth_target(api_schema SOURCES api/main.cc LINK berth_api)
set_target_properties(api_schema PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/schema.json
  COMMAND api_schema ${PROJECT_BINARY_DIR}/schema.json DEPENDS api_schema)
add_custom_target(schema_json DEPENDS ${PROJECT_BINARY_DIR}/schema.json)

berth_library(protocols FOLDERS protocols LINK berth_rpc)
berth_library(records FOLDERS records LINK berth_base berth_io ${BERTH_ZSTD})
berth_library(terminal FOLDERS terminal LINK berth_base ${BERTH_MD4C})

# toml++ brings compile definitions that the precompiled header was not built with.
berth_library(config NO_PCH FOLDERS config LINK berth_base berth_io)
target_link_libraries(berth_config PRIVATE tomlplusplus::tomlplusplus)

berth_library(schema FOLDERS schema LINK berth_base)
target_include_directories(berth_schema SYSTEM PRIVATE ${VALIJSON_INCLUDE_DIR})
set_source_files_properties(schema/schema.cc PROPERTIES
  COMPILE_DEFINITIONS VALIJSON_USE_EXCEPTIONS=1 SKIP_PRECOMPILE_HEADERS ON)
berth_test(schema SOURCES schema/schema_test.cc LINK berth_schema)
