toolkit_add_module(driver USES copies formats/reading fusion hops packages recompute report search tiles)
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS
  "TOOLKIT_PLUGIN_SUBDIR=\"${TOOLKIT_PLUGIN_SUBDIR}\";TOOLKIT_DATA_SUBDIR=\"${TOOLKIT_DATA_SUBDIR}\"")
