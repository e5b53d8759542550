# seams.cc defines some functions of the libraries again, and the linker takes the first that it
# meets. stream.cc is compiled here so that no real Watch is inlined into it.
add_executable(berth-sim)
berth_target(berth-sim FOLDERS . SOURCES main.cc ../../src/server/reactor/stream.cc
  LINK berth_daemon berth_keeper)
target_link_options(berth-sim PRIVATE -Wl,--allow-multiple-definition)
set_target_properties(berth-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
add_dependencies(unit_tests berth-sim)

foreach(test keeps_promises replays)
  add_test(NAME Simulator.${test}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim_test.sh $<TARGET_FILE:berth-sim> ${test})
  set_tests_properties(Simulator.${test} PROPERTIES TIMEOUT 120)
endforeach()
