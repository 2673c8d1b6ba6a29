toolkit_add_module(formats/onnx/values USES edit formats/onnx/proto)
