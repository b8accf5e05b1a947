include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/warpheap)
install(DIRECTORY include/warpheap TYPE INCLUDE)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
install(EXPORT warpheap NAMESPACE warpheap:: FILE warpheap-targets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/warpheap-config.cmake.in warpheap-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(warpheap-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/warpheap-config.cmake ${PROJECT_BINARY_DIR}/warpheap-config-version.cmake
  DESTINATION ${package_dir})
