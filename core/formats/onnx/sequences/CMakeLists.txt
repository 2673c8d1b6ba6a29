toolkit_add_module(formats/onnx/sequences USES formats/onnx/layers)
