toolkit_add_module(graph
  SOURCES control_flow.cpp element_type.cpp fingerprint.cpp geometry.cpp graph.cpp operator_kind.cpp options.cpp
          layout.cpp operator_rules.cpp resources.cpp rows.cpp validate.cpp
  USES base)
target_link_libraries(toolkit_graph PRIVATE Boost::headers)
