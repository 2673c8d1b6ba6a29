toolkit_add_module(rewrite USES channels sequences target)
target_link_libraries(toolkit_rewrite PRIVATE Boost::headers)
