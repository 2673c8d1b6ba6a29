toolkit_add_module(formats/onnx/math USES formats/onnx/nodes)
