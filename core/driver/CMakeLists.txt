toolkit_add_module(driver USES copies firmware formats/reading fusion hops recompute report search tiles)
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS
  "TOOLKIT_PLUGIN_SUBDIR=\"${TOOLKIT_PLUGIN_SUBDIR}\";TOOLKIT_DATA_SUBDIR=\"${TOOLKIT_DATA_SUBDIR}\"")
