toolkit_add_module(formats/onnx/proto USES shapes)
target_include_directories(toolkit_formats_onnx_proto SYSTEM PRIVATE ${TOOLKIT_PROTOZERO_DIR})
