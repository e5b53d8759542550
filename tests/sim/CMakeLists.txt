add_executable(berth-sim)
berth_target(berth-sim FOLDERS . SOURCES main.cc)
# These are linked as files, so that they bring along none of the libraries that touch the world.
# seams.cc stands in for those.
foreach(name daemon keeper keeping journal adapters core protocols schema api rpc)
  target_link_libraries(berth-sim PRIVATE $<TARGET_FILE:berth_${name}>)
  add_dependencies(berth-sim berth_${name})
endforeach()
target_link_libraries(berth-sim PRIVATE berth_base SQLite::SQLite3)
set_target_properties(berth-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
add_dependencies(unit_tests berth-sim)

foreach(test keeps_promises replays)
  add_test(NAME Simulator.${test}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim_test.sh $<TARGET_FILE:berth-sim> ${test})
  set_tests_properties(Simulator.${test} PROPERTIES TIMEOUT 120)
endforeach()
