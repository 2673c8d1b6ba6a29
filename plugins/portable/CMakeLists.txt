file(GLOB sources CONFIGURE_DEPENDS *.cpp kernels/*.c)
add_library(toolkit_plugin_portable STATIC ${sources})
target_link_libraries(toolkit_plugin_portable PUBLIC toolkit_plugin_common)
# Fused multiply-adds would make float results depend on the compiler and the core.
target_compile_options(toolkit_plugin_portable PRIVATE -ffp-contract=off)
toolkit_enable_warnings(toolkit_plugin_portable)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
toolkit_embed_files(toolkit_plugin_portable portable_kernels.inc ${kernels})
