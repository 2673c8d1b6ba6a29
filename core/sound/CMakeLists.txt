toolkit_add_module(sound USES base)
