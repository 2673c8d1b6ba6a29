# These files describe the reference kernels of TFLM and ONE: what they accept, and their memory.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
toolkit_add_plugin_library(reference ${sources})
toolkit_use_flatbuffers(toolkit_plugin_reference)
