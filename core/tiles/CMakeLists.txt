toolkit_add_module(tiles USES recompute search)
