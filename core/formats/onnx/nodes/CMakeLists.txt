toolkit_add_module(formats/onnx/nodes USES formats/onnx/values)
