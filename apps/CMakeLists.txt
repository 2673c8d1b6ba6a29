add_library(toolkit_app_common STATIC
  common/command_line.cpp common/program_location.cpp common/search_monitor.cpp)
target_link_libraries(toolkit_app_common PUBLIC toolkit_core PRIVATE toolkit_installation Boost::program_options)
target_compile_definitions(toolkit_app_common PRIVATE BOOST_DLL_USE_STD_FS)
toolkit_enable_warnings(toolkit_app_common)

add_library(toolkit_app_build STATIC build/config.cpp build/result.cpp)
target_link_libraries(toolkit_app_build PUBLIC toolkit_app_common)
toolkit_enable_warnings(toolkit_app_build)

add_executable(toolkit
  toolkit/main.cpp toolkit/advice.cpp toolkit/inspect_command.cpp toolkit/plan_command.cpp
  toolkit/build_command.cpp toolkit/build_entry.cpp
  toolkit/emit_command.cpp toolkit/firmware_request.cpp
  toolkit/check_plugin_command.cpp
  toolkit/pack_command.cpp toolkit/rewrite_command.cpp
  toolkit/depfile.cpp toolkit/manual.cpp
  toolkit/planning_flags.cpp toolkit/run_command.cpp toolkit/targets_command.cpp toolkit/verify_command.cpp)
add_executable(Toolkit::toolkit ALIAS toolkit)
target_link_libraries(toolkit PRIVATE toolkit_app_build)
target_compile_definitions(toolkit PRIVATE TOOLKIT_VERSION="${PROJECT_VERSION}")
toolkit_enable_warnings(toolkit)

add_executable(circle_execution_plan circle_execution_plan/main.cpp)
target_link_libraries(circle_execution_plan PRIVATE toolkit_app_common)
toolkit_enable_warnings(circle_execution_plan)
