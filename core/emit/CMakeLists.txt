toolkit_add_module(emit
  SOURCES addresses.cpp c_text.cpp constants.cpp firmware.cpp header.cpp interface.cpp
          kernel_step.cpp memory_map.cpp model_source.cpp self_test.cpp
  USES run)
