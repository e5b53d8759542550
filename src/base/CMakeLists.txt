berth_library(base PIC
  SOURCES codec.cc date.cc diff.cc ids.cc json.cc json_parse.cc text.cc
  LINK Boost::json fmt::fmt tl::expected)
berth_test(base SOURCES base_test.cc LINK berth_base)

# These two are slow to compile, and few programs need them.
berth_library(pattern SOURCES pattern.cc LINK berth_base)
berth_library(schema SOURCES schema.cc LINK berth_pattern)
target_include_directories(berth_schema SYSTEM PRIVATE ${VALIJSON_INCLUDE_DIR})
set_source_files_properties(schema.cc PROPERTIES
  COMPILE_DEFINITIONS VALIJSON_USE_EXCEPTIONS=1 SKIP_PRECOMPILE_HEADERS ON)
berth_test(schema SOURCES schema_test.cc LINK berth_schema)
