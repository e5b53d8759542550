# The tests that join several wings. Those of one folder sit beside its sources.
include_directories(. ../src/builtin ../src/clients ../src/keeper ../src/server)

berth_test(sdk SOURCES sdk/sdk_test.cc LINK berth_sdk berth_connection)
add_executable(sdk_driver EXCLUDE_FROM_ALL sdk/driver.cc)
target_link_libraries(sdk_driver PRIVATE berth_sdk)
set_target_properties(sdk_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)

if(BERTH_PROGRAMS)
  add_subdirectory(fuzz)
  add_subdirectory(keeper)
  add_subdirectory(sim)
endif()
