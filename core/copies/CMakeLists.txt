toolkit_add_module(copies USES search)
