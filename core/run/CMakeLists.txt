toolkit_add_module(run USES edit formats pack plan quant sound verify)
