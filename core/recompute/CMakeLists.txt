toolkit_add_module(recompute USES rewrite search)
