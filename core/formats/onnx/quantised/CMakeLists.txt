toolkit_add_module(formats/onnx/quantised USES formats/onnx/nodes)
