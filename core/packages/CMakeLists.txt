toolkit_add_module(packages USES firmware)
