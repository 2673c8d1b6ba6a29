toolkit_add_module(build USES advice)
