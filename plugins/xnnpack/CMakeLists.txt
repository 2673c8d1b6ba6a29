find_library(XNNPACK_LIBRARY XNNPACK)
if(XNNPACK_LIBRARY)
  # XNNPACK has no version number. This call stands for those that later releases deprecate.
  include(CheckCXXSymbolExists)
  block()
    set(CMAKE_REQUIRED_LIBRARIES ${XNNPACK_LIBRARY})
    check_cxx_symbol_exists(xnn_define_add2 xnnpack.h TOOLKIT_XNNPACK_FITS)
  endblock()
endif()
if(NOT XNNPACK_LIBRARY OR NOT TOOLKIT_XNNPACK_FITS)
  message(STATUS "No suitable libXNNPACK: the xnnpack plugin is left out")
  return()
endif()

add_library(toolkit_xnnpack_node STATIC
  elementwise.cpp heap.cpp node.cpp scales.cpp subgraph.cpp workspace.cpp)
target_include_directories(toolkit_xnnpack_node PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(toolkit_xnnpack_node PUBLIC Toolkit::support ${XNNPACK_LIBRARY})
# Later releases deprecate element-wise calls whose replacements Debian 12's release lacks.
target_compile_options(toolkit_xnnpack_node PRIVATE -Wno-deprecated-declarations)
toolkit_enable_warnings(toolkit_xnnpack_node)
toolkit_compile_by_folder(toolkit_xnnpack_node)

find_library(PTHREADPOOL_LIBRARY pthreadpool REQUIRED)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME xnnpack)
toolkit_add_shipped_plugin(xnnpack plugin.cpp runs.cpp)
target_link_libraries(toolkit_plugin_xnnpack PRIVATE toolkit_xnnpack_node ${PTHREADPOOL_LIBRARY})
