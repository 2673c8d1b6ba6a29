toolkit_add_module(hops USES rewrite search)
