toolkit_add_module(formats/onnx/movement USES formats/onnx/nodes)
