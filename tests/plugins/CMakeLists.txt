# Libraries for the end-to-end tests. Each gets a folder of its own, to be given as --plugin-path.
foreach(name IN ITEMS no_entry other_abi one_kernel planar crash_on_load)
  toolkit_add_plugin(test_plugin_${name} SOURCES ${name}.c
    OUTPUT_NAME ${name} OUTPUT_DIRECTORY ${name} NO_INSTALL)
  toolkit_enable_warnings(test_plugin_${name})
endforeach()
