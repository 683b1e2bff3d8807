# The programs, and the package for find_package(weir).

include(CMakePackageConfigHelpers)

set_target_properties(weir_catalog PROPERTIES EXPORT_NAME catalog)
install(TARGETS weir_cli weir_serve)
install(TARGETS weir weir_catalog EXPORT weir)
install(DIRECTORY include/weir TYPE INCLUDE)

set(package_dir lib/cmake/weir)
install(EXPORT weir NAMESPACE Weir:: FILE weir-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/weir-config.cmake ${PROJECT_BINARY_DIR}/weir-config-version.cmake
  DESTINATION ${package_dir})
