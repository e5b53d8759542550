# Installs the SDK, for find_package and pkg-config. No file names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/berth)
install(TARGETS berth_sdk EXPORT berth-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/berth TYPE INCLUDE)
install(EXPORT berth-targets NAMESPACE berth:: DESTINATION ${config_folder})
write_basic_package_version_file(berth-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/berth-config.cmake
              ${PROJECT_BINARY_DIR}/berth-config-version.cmake
        DESTINATION ${config_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${PROJECT_SOURCE_DIR}/cmake/berth.pc.in berth.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/berth.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
