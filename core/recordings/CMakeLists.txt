toolkit_add_module(recordings USES run)
