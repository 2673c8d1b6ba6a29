toolkit_add_module(shapes USES graph)
toolkit_use_flatbuffers(toolkit_shapes)
