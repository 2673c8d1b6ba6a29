toolkit_add_module(stages USES passes quant)
