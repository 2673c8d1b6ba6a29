# In dependency order.
add_subdirectory(proto)
add_subdirectory(values)
add_subdirectory(nodes)
add_subdirectory(math)
add_subdirectory(movement)
add_subdirectory(layers)
add_subdirectory(sequences)
add_subdirectory(quantised)

toolkit_add_module(formats/onnx
  USES formats/onnx/layers formats/onnx/math formats/onnx/movement formats/onnx/quantised
       formats/onnx/sequences)
