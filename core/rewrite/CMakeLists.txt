toolkit_add_module(rewrite USES channels sequences stages target)
target_link_libraries(toolkit_rewrite PRIVATE Boost::headers)
