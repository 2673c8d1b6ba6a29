/* The least that a vendor can ship: one kernel, in C99, with the SDK's header alone. */
#include <stdio.h>
#include <string.h>
#include <toolkit/plugin.h>

struct tk_instance {
  int knows_runtime;
};

static tk_status create(const tk_config* config, tk_instance** instance, tk_message* why) {
  static tk_instance instances[] = {{0}, {1}};
  (void)why;
  *instance = &instances[!strcmp(config->runtime, "native") || !strcmp(config->runtime, "tflm")];
  return TK_OK;
}

static void destroy(tk_instance* instance) { (void)instance; }

static tk_status query_kernel(tk_instance* instance, const tk_operator* op, tk_kernel* kernel,
                              tk_message* why) {
  if (!instance->knows_runtime) {
    snprintf(why->text, sizeof why->text, "this runtime has no driver for the accelerator");
    return TK_UNSUPPORTED;
  }
  if (strcmp(op->name, "DEPTHWISE_CONV_2D") != 0 || op->input_count == 0 || !op->inputs[0]) {
    snprintf(why->text, sizeof why->text, "the accelerator has depthwise convolution only");
    return TK_UNSUPPORTED;
  }
  snprintf(kernel->name, sizeof kernel->name, "accelerated_depthwise");
  kernel->inputs[0]->alignment = 256;
  return TK_OK;
}

static tk_status query_buffers(tk_instance* instance, const tk_operator* op,
                               const tk_buffer_sink* sink, tk_message* why) {
  const tk_buffer_request widened = {.struct_size = sizeof widened,
                                     .lifetime = TK_SCRATCH,
                                     .role = "widened input",
                                     .size = 2 * op->inputs[0]->size,
                                     .alignment = 128};
  (void)instance;
  (void)why;
  sink->add(sink->context, &widened);
  return TK_OK;
}

const tk_plugin* toolkit_plugin_entry(uint32_t host_abi_version) {
  static const tk_plugin kPlugin = {.struct_size = sizeof(tk_plugin),
                                    .abi_version = TK_ABI_VERSION,
                                    .name = "one_kernel",
                                    .version = "1.0",
                                    .description = "A depthwise convolution accelerator",
                                    .create = create,
                                    .destroy = destroy,
                                    .query_kernel = query_kernel,
                                    .query_buffers = query_buffers};
  (void)host_abi_version;
  return &kPlugin;
}
