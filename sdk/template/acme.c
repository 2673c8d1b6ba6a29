/* A plugin in C that plans, runs and emits one operator. acme.cpp is the same in C++. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <toolkit/emit.h>
#include <toolkit/execute.h>

#include "acme_kernel.h"
#include "acme_kernel_text.h"

static tk_status explain(tk_message* why, tk_status status, const char* reason) {
  snprintf(why->text, sizeof why->text, "%s", reason);
  return status;
}

static const tk_value* find(const tk_value* const* values, uint32_t count, const char* name) {
  for (uint32_t i = 0; i < count; ++i) {
    if (strcmp(values[i]->name, name) == 0) return values[i];
  }
  return NULL;
}

/* ---- Configuring */

struct tk_instance {
  int native;
  int64_t max_depth;
};

static tk_status create(const tk_config* config, tk_instance** instance, tk_message* why) {
  tk_instance* self = malloc(sizeof *self);
  if (!self) return explain(why, TK_ERROR, "out of memory");
  self->native = strcmp(config->runtime, "native") == 0;
  self->max_depth = find(config->options, config->option_count, "max_depth")->integer;
  *instance = self;
  return TK_OK;
}

static void destroy(tk_instance* instance) { free(instance); }

/* ---- Planning. The operator comes from a user's file, so nothing about it is taken on trust. */

static int is_quantised_int8(const tk_tensor* tensor) {
  return tensor && tensor->type == TK_INT8 && tensor->scale_count > 0 && tensor->size > 0 &&
         tensor->size <= INT32_MAX;
}

/* Null if the kernel takes the operator. */
static const char* obstacle(const tk_instance* self, const tk_operator* op) {
  if (!self->native) return "Acme's kernel is only in native firmware";
  if (strcmp(op->name, "FULLY_CONNECTED") != 0) return "Acme has FULLY_CONNECTED only";
  if (op->input_count < 2 || op->output_count != 1 || !is_quantised_int8(op->inputs[0]) ||
      !is_quantised_int8(op->inputs[1]) || !is_quantised_int8(op->outputs[0])) {
    return "it needs quantised int8 operands";
  }
  const tk_tensor* weights = op->inputs[1];
  const tk_tensor* bias = op->input_count > 2 ? op->inputs[2] : NULL;
  const tk_value* format = find(op->options, op->option_count, "weights_format");
  if (weights->flags != TK_TENSOR_CONSTANT || weights->rank != 2 || weights->zero_points[0] != 0 ||
      (format && format->integer != 0) || (bias && bias->flags != TK_TENSOR_CONSTANT)) {
    return "it needs plain, symmetric, constant weights and a constant bias";
  }
  const uint64_t rows = op->inputs[0]->size / (uint64_t)weights->shape[1];
  if (op->outputs[0]->size != rows * (uint64_t)weights->shape[0]) return "its shapes do not match";
  return weights->shape[1] > self->max_depth ? "a row is longer than max_depth" : NULL;
}

static tk_status query_kernel(tk_instance* instance, const tk_operator* op, tk_kernel* kernel,
                              tk_message* why) {
  const char* reason = obstacle(instance, op);
  if (reason) return explain(why, TK_UNSUPPORTED, reason);
  snprintf(kernel->name, sizeof kernel->name, "acme_dense");
  return TK_OK;
}

static tk_status query_buffers(tk_instance* instance, const tk_operator* op,
                               const tk_buffer_sink* sink, tk_message* why) {
  const tk_buffer_request wide_row = {.struct_size = sizeof wide_row,
                                      .lifetime = TK_SCRATCH,
                                      .role = "wide_row",
                                      .size = sizeof(int16_t) * (uint64_t)op->inputs[1]->shape[1],
                                      .alignment = sizeof(int16_t)};
  (void)instance;
  (void)why;
  sink->add(sink->context, &wide_row);
  return TK_OK;
}

/* ---- Running */

struct tk_prepared {
  struct acme_layer layer;
  int32_t units[];
};

static size_t table_size(int32_t units) { return sizeof(int32_t) * ACME_UNIT_SIZE * (size_t)units; }

/* `op` and `values` last for this call only, so what the kernel needs is copied. */
static tk_status prepare(tk_instance* instance, const tk_operator* op,
                         const tk_value* const* values, uint32_t count, const tk_call* call,
                         tk_prepared** prepared, tk_message* why) {
  const int32_t units = op->inputs[1]->shape[0];
  const tk_value* bias = find(values, count, "folded_bias");
  const tk_value* multipliers = find(values, count, "multipliers");
  const tk_value* shifts = find(values, count, "shifts");
  (void)instance;
  (void)call;
  if (!bias || bias->integer_count != (uint32_t)units) {
    return explain(why, TK_ERROR, "its bias does not match its weights");
  }
  tk_prepared* self = malloc(sizeof *self + table_size(units));
  if (!self) return explain(why, TK_ERROR, "out of memory");
  self->layer = (struct acme_layer){(int32_t)op->outputs[0]->size / units,
                                    op->inputs[1]->shape[1],
                                    units,
                                    (int32_t)find(values, count, "output_offset")->integer,
                                    (int32_t)find(values, count, "activation_min")->integer,
                                    (int32_t)find(values, count, "activation_max")->integer};
  for (size_t n = 0; n < (size_t)units; ++n) {
    int32_t* unit = &self->units[n * ACME_UNIT_SIZE];
    unit[ACME_BIAS] = (int32_t)bias->integers[n];
    unit[ACME_MULTIPLIER] = (int32_t)multipliers->integers[n % multipliers->integer_count];
    unit[ACME_SHIFT] = (int32_t)shifts->integers[n % shifts->integer_count];
  }
  *prepared = self;
  return TK_OK;
}

static tk_status invoke(tk_prepared* prepared, const tk_call* call, tk_message* why) {
  (void)why;
  acme_dense(&prepared->layer, prepared->units, call->inputs[0]->data, call->inputs[1]->data,
             call->scratch[0], call->outputs[0]->data);
  return TK_OK;
}

static void release(tk_prepared* prepared) { free(prepared); }

/* ---- Emitting: the same call, as text */

static tk_status emit(tk_instance* instance, const tk_operator* op, const tk_value* const* values,
                      uint32_t count, const tk_emit_call* call, const tk_emit_sink* sink,
                      tk_message* why) {
  tk_prepared* prepared = NULL;
  const tk_status status = prepare(instance, op, values, count, NULL, &prepared, why);
  if (status != TK_OK) return status;
  const struct acme_layer layer = prepared->layer;
  const tk_emit_table table = {.struct_size = sizeof table,
                               .type = TK_INT32,
                               .role = "units",
                               .data = prepared->units,
                               .size = table_size(layer.units)};
  const char* units = sink->table(sink->context, &table);
  release(prepared);

  char text[4096];
  sink->support(sink->context, "acme_kernel.h", kAcmeKernelText);
  snprintf(text, sizeof text, "static const struct acme_layer layer = {%d, %d, %d, %d, %d, %d};",
           layer.rows, layer.depth, layer.units, layer.output_offset, layer.least, layer.most);
  sink->statement(sink->context, text);
  const int length = snprintf(
      text, sizeof text,
      "acme_dense(&layer, %s, (const int8_t*)%s, (const int8_t*)%s, (int16_t*)%s, (int8_t*)%s);",
      units, call->inputs[0]->data, call->inputs[1]->data, call->scratch[0],
      call->outputs[0]->data);
  if (length >= (int)sizeof text) return explain(why, TK_ERROR, "the call is too long");
  sink->statement(sink->context, text);
  return TK_OK;
}

/* ---- The tables */

static const void* extension(const char* name) {
  static const tk_execute kExecute = {
      .struct_size = sizeof kExecute, .prepare = prepare, .invoke = invoke, .release = release};
  static const tk_emit kEmit = {.struct_size = sizeof kEmit, .emit = emit};
  if (strcmp(name, TK_EXECUTE_EXTENSION) == 0) return &kExecute;
  if (strcmp(name, TK_EMIT_EXTENSION) == 0) return &kEmit;
  return NULL;
}

const tk_plugin* toolkit_plugin_entry(uint32_t host_abi_version) {
  static const tk_option_spec kMaxDepth = {.struct_size = sizeof kMaxDepth,
                                           .kind = TK_VALUE_INT,
                                           .name = "max_depth",
                                           .description = "The longest row that the core takes",
                                           .default_integer = 4096,
                                           .minimum = 1,
                                           .maximum = 65536};
  static const tk_option_spec* const kOptions[] = {&kMaxDepth};
  static const tk_plugin kPlugin = {.struct_size = sizeof kPlugin,
                                    .abi_version = TK_ABI_VERSION,
                                    .name = "acme",
                                    .version = "1.0",
                                    .description = "Acme's matrix unit",
                                    .options = kOptions,
                                    .option_count = 1,
                                    .create = create,
                                    .destroy = destroy,
                                    .query_kernel = query_kernel,
                                    .query_buffers = query_buffers,
                                    .extension = extension};
  (void)host_abi_version;
  return &kPlugin;
}
