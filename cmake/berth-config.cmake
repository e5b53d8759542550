# What find_package(berth) reads. It defines the target berth::sdk.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/berth-targets.cmake)
