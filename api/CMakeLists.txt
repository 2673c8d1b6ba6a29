# The library also holds the Python package's private interface, so a wheel needs no further copy of
# the core.
file(GLOB python_sources CONFIGURE_DEPENDS python/*.cpp)
add_library(toolkit_session SHARED session.cpp ${python_sources})
add_library(Toolkit::session ALIAS toolkit_session)
target_include_directories(toolkit_session PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(toolkit_session PUBLIC cxx_std_20)
target_link_libraries(toolkit_session PRIVATE toolkit_commands Boost::headers)
target_compile_definitions(toolkit_session PRIVATE BOOST_DLL_USE_STD_FS)
set_target_properties(toolkit_session PROPERTIES
  EXPORT_NAME session SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)
toolkit_enable_warnings(toolkit_session)
toolkit_compile_by_folder(toolkit_session)
