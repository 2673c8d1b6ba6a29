toolkit_add_shipped_plugin(cmsisnn
  call_writer.cpp
  convolution.cpp
  emit.cpp
  library_files.cpp
  native.cpp
  one.cpp plugin.cpp
  selection.cpp
  tflm.cpp
  wide_sums.cpp)
target_link_libraries(toolkit_plugin_cmsisnn PRIVATE
  toolkit_plugin_portable toolkit_plugin_reference toolkit_plugin_tuned)
