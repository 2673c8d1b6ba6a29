toolkit_add_module(sequences USES edit shapes)
target_link_libraries(toolkit_sequences PRIVATE Boost::headers)
