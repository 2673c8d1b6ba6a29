add_library(toolkit_sdk INTERFACE)
add_library(Toolkit::sdk ALIAS toolkit_sdk)
target_include_directories(toolkit_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(toolkit_sdk PROPERTIES EXPORT_NAME sdk)

if(TOOLKIT_BUILD_PROGRAMS)
  add_subdirectory(support)
elseif(cxx_std_20 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
  # A parent project builds it only for a plugin that links it.
  add_subdirectory(support EXCLUDE_FROM_ALL)
endif()
