toolkit_add_module(formats/onnx/layers USES formats/onnx/math)
