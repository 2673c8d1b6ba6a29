toolkit_add_module(intake USES base)
