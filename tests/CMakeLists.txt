find_package(doctest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources} ${PROJECT_SOURCE_DIR}/apps/common/program_location.cpp)
target_link_libraries(unit_tests PRIVATE toolkit_core doctest::doctest flatbuffers::flatbuffers
  Boost::headers)
toolkit_compile_by_folder(unit_tests)
# These use the namespace of core/pack, whose names clash with the others'.
file(GLOB pack_sources unit/pack_*.cpp)
set_source_files_properties(${pack_sources} PROPERTIES UNITY_GROUP pack)
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Optimising the tests themselves costs more build time than it saves.
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE
  BOOST_DLL_USE_STD_FS
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  TOOLKIT_PLUGIN_DIR="${PROJECT_BINARY_DIR}/${TOOLKIT_PLUGIN_SUBDIR}"
  TOOLKIT_SAMPLE_DIR="${CMAKE_CURRENT_BINARY_DIR}/plugins/accelerator"
  TOOLKIT_BLOCKED_DIR="${CMAKE_CURRENT_BINARY_DIR}/plugins/blocked"
  TOOLKIT_PROFILE_DIR="${PROJECT_SOURCE_DIR}/configs")
target_link_libraries(unit_tests PRIVATE toolkit_plugin_portable toolkit_plugin_tuned)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME unit COMMAND unit_tests)
if(TARGET toolkit_xnnpack_node)
  target_link_libraries(unit_tests PRIVATE toolkit_xnnpack_node)
  target_compile_definitions(unit_tests PRIVATE TOOLKIT_HAS_XNNPACK)
endif()

add_subdirectory(api)
add_subdirectory(fuzz)
add_subdirectory(plugins)
