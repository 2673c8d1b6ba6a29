file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.c)
toolkit_add_plugin_library(portable ${sources})
target_link_libraries(toolkit_plugin_portable PUBLIC toolkit_plugin_costs)
# Fused multiply-adds would make float results depend on the compiler and the core.
target_compile_options(toolkit_plugin_portable PRIVATE -ffp-contract=off)
toolkit_use_flatbuffers(toolkit_plugin_portable)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS kernels/*.c kernels/*.h)
toolkit_embed_files(toolkit_plugin_portable portable_kernels.inc ${kernels})
