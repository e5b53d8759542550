# bench/run builds these. They are not installed.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
add_custom_target(bench_programs)
foreach(name agent client floor stopwatch)
  add_executable(bench-${name})
  berth_target(bench-${name} SOURCES ${name}.cc LINK berth_rpc berth_io SQLite::SQLite3)
  add_dependencies(bench_programs bench-${name})
endforeach()
