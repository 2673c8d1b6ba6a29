toolkit_add_module(formats/reading USES formats formats/onnx)
