toolkit_add_module(advice USES driver)
