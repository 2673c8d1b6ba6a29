# The program and the Python package share these.
file(GLOB command_sources CONFIGURE_DEPENDS commands/*.cpp flags/*.cpp)
add_library(toolkit_commands STATIC ${command_sources})
target_link_libraries(toolkit_commands PUBLIC toolkit_core)
toolkit_enable_warnings(toolkit_commands)
toolkit_compile_by_folder(toolkit_commands)

# An object library, since it supplies installed_binary() to core/driver.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(toolkit_app_common OBJECT ${common_sources})
target_link_libraries(toolkit_app_common PUBLIC toolkit_commands PRIVATE Boost::program_options)
target_compile_definitions(toolkit_app_common PRIVATE BOOST_DLL_USE_STD_FS)
toolkit_enable_warnings(toolkit_app_common)
toolkit_compile_by_folder(toolkit_app_common)

file(GLOB toolkit_sources CONFIGURE_DEPENDS toolkit/*.cpp)
add_executable(toolkit ${toolkit_sources})
add_executable(Toolkit::toolkit ALIAS toolkit)
target_link_libraries(toolkit PRIVATE toolkit_app_common)
target_compile_definitions(toolkit PRIVATE TOOLKIT_VERSION="${PROJECT_VERSION}")
add_dependencies(toolkit toolkit_qemu_counter toolkit_qemu_watcher)
toolkit_enable_warnings(toolkit)
toolkit_compile_by_folder(toolkit)

add_executable(circle_execution_plan circle_execution_plan/main.cpp)
target_link_libraries(circle_execution_plan PRIVATE toolkit_app_common)
toolkit_enable_warnings(circle_execution_plan)
