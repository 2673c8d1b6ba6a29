add_library(toolkit_support STATIC
  c_text.cpp
  features.cpp
  kernel_sources.cpp
  operands.cpp
  sharing.cpp
  struct_layouts.cpp
  types.cpp
  window.cpp)
add_library(Toolkit::support ALIAS toolkit_support)
target_include_directories(toolkit_support PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(toolkit_support PUBLIC Toolkit::sdk)
target_compile_features(toolkit_support PUBLIC cxx_std_20)
# It goes into shared libraries, which each keep their own copy.
set_target_properties(toolkit_support PROPERTIES
  EXPORT_NAME support POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
if(TOOLKIT_BUILD_PROGRAMS)
  toolkit_enable_warnings(toolkit_support)
  toolkit_compile_by_folder(toolkit_support)
endif()
toolkit_embed_files(toolkit_support ring.inc include/toolkit/support/ring.h)
