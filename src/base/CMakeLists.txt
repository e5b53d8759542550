berth_library(base
  SOURCES codec.cc diff.cc ids.cc json.cc json_parse.cc text.cc
  LINK Boost::json fmt::fmt tl::expected)
berth_test(base SOURCES base_test.cc LINK berth_base)
