toolkit_add_module(shapes USES graph)
target_link_libraries(toolkit_shapes PRIVATE flatbuffers::flatbuffers_shared)
