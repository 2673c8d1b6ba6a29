# The layout is that of the build tree, and may be moved as a whole.
install(TARGETS circle_execution_plan RUNTIME DESTINATION bin)
install(TARGETS toolkit toolkit_session toolkit_sdk EXPORT Toolkit
        RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(EXPORT Toolkit NAMESPACE Toolkit:: FILE ToolkitTargets.cmake DESTINATION lib/cmake/Toolkit)
# A cross-compiled project uses the program too, whatever its own pointer size.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ToolkitConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/ToolkitConfig.cmake cmake/ToolkitPlugin.cmake
              ${PROJECT_BINARY_DIR}/ToolkitConfigVersion.cmake
        DESTINATION lib/cmake/Toolkit)
install(DIRECTORY api/include/ sdk/include/ DESTINATION include)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${TOOLKIT_DATA_SUBDIR}/profiles configs/schemas
        DESTINATION ${TOOLKIT_DATA_SUBDIR})
install(DIRECTORY sdk/template DESTINATION ${TOOLKIT_DATA_SUBDIR})
