toolkit_add_module(cost USES program quant sequences)
