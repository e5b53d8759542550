berth_test(keeper NO_PCH SOURCES keeper_test.cc wire_test.cc LINK berth_keeper berth_daemon)

# The test looks for the keeper beside itself, and that keeper for a daemon. In a folder of their
# own, the daemon that it finds is the fake one.
set(folder ${PROJECT_BINARY_DIR}/test/keeper)
set_target_properties(keeper_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
add_executable(fake_daemon fake_daemon.cc)
target_link_libraries(fake_daemon PRIVATE berth_io)
set_target_properties(fake_daemon PROPERTIES OUTPUT_NAME berthd RUNTIME_OUTPUT_DIRECTORY ${folder})
add_custom_target(keeper_under_test
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:berth-keeper> ${folder}/berth-keeper)
add_dependencies(keeper_under_test berth-keeper fake_daemon)
add_dependencies(keeper_test keeper_under_test)
