toolkit_add_module(hops USES numbering recompute)
