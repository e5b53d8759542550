# One shared library that holds the internal ones, and exports only what include/berth declares.
add_library(berth_sdk SHARED)
add_library(berth::sdk ALIAS berth_sdk)
berth_target(berth_sdk PIC FOLDERS . LINK Threads::Threads)
target_include_directories(berth_sdk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(berth_sdk PUBLIC cxx_std_20)
# Distributions do not build Boost's static libraries to go into a shared one, so the shared
# Boost.JSON comes first.
target_link_libraries(berth_sdk PRIVATE ${BERTH_SHARED_BOOST_JSON} berth_connection ${CMAKE_DL_LIBS})
target_link_options(berth_sdk PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The library finds berthd by the way from its own folder, so the build tree has the same way.
file(RELATIVE_PATH bin_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
cmake_path(SET lib_folder NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${lib_from_bin})
set_source_files_properties(link.cc PROPERTIES
  COMPILE_DEFINITIONS BERTH_BIN_FROM_LIB="${bin_from_lib}")
# Structs may gain members in a minor version, which is then another ABI.
set_target_properties(berth_sdk PROPERTIES
  OUTPUT_NAME berth EXPORT_NAME sdk LIBRARY_OUTPUT_DIRECTORY ${lib_folder}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
