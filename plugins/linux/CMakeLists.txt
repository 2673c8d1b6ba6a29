set(instruction_sets loops/avx2.cpp loops/avx512.cpp loops/plain.cpp)
toolkit_add_shipped_plugin(linux layers.cpp packing.cpp one.cpp plugin.cpp shape.cpp weightless.cpp
  ${instruction_sets})
target_link_libraries(toolkit_plugin_linux PRIVATE toolkit_plugin_portable toolkit_plugin_reference)
# Each compiles the same loops for its own instructions. They rely on unrolling.
set_source_files_properties(${instruction_sets} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
