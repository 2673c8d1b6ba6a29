/* Right int8 kernels that make every kind of claim, until the option "fault" breaks one.
 * It is built on the frozen headers of abi1/, and so stands for plugins that are in the field. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <toolkit/emit.h>
#include <toolkit/execute.h>

struct tk_instance {
  char fault[32];
  int native;
};

typedef enum kind { kNone, kPool, kMaximum, kReshape, kJoin, kReduce } kind;

struct tk_prepared {
  const tk_instance* instance;
  kind what;
  int height, width, channels, output_height, output_width;
  int window[2], stride[2], padding[2];
  size_t first_size, output_size;
  int runs;
};

static int has(const tk_instance* instance, const char* fault) {
  return strcmp(instance->fault, fault) == 0;
}

static tk_status answer(tk_status status, const char* reason, tk_message* why) {
  snprintf(why->text, sizeof why->text, "%s", reason);
  return status;
}

static const tk_value* named(const tk_value* const* values, uint32_t count, const char* name) {
  static const tk_value kAbsent;
  while (count-- > 0) {
    if (strcmp(values[count]->name, name) == 0) return values[count];
  }
  return &kAbsent;
}

static tk_status create(const tk_config* config, tk_instance** instance, tk_message* why) {
  const char* fault = config->options[0]->text;
  if (strcmp(fault, "no_instance") == 0) return answer(TK_ERROR, "no licence", why);
  if (strcmp(fault, "option_crash") == 0 && config->options[1]->integer) abort();
  tk_instance* self = calloc(1, sizeof *self);
  snprintf(self->fault, sizeof self->fault, "%s", fault);
  self->native = strcmp(config->runtime, "native") == 0 || has(self, "any_runtime");
  *instance = self;
  return TK_OK;
}

static void destroy(tk_instance* instance) { free(instance); }

static int is_image_like(const tk_tensor* tensor, const tk_tensor* output) {
  return tensor && tensor->type == TK_INT8 && tensor->rank == 4 && tensor->shape[0] == 1 &&
         tensor->scale_count == 1 && tensor->scales[0] == output->scales[0] &&
         tensor->zero_points[0] == output->zero_points[0];
}

static kind kind_of(const tk_operator* op) {
  if (op->input_count == 0 || op->output_count != 1) return kNone;
  const tk_tensor* output = op->outputs[0];
  if (output->scale_count != 1 || !is_image_like(op->inputs[0], output) ||
      named(op->options, op->option_count, "fused_activation_function")->integer != 0) {
    return kNone;
  }
  const int pair = op->input_count == 2 && is_image_like(op->inputs[1], output);
  if (strcmp(op->name, "MAX_POOL_2D") == 0) return kPool;
  if (strcmp(op->name, "RESHAPE") == 0) return kReshape;
  if (strcmp(op->name, "MAXIMUM") == 0 && pair && op->inputs[0]->size == op->inputs[1]->size) {
    return kMaximum;
  }
  if (strcmp(op->name, "CONCATENATION") == 0 && pair) {
    return named(op->options, op->option_count, "axis")->integer == 1 ? kJoin : kNone;
  }
  const int keeps_only_channels = output->rank == 4 && output->shape[1] * output->shape[2] == 1;
  return strcmp(op->name, "REDUCE_MAX") == 0 && keeps_only_channels ? kReduce : kNone;
}

static tk_status query_kernel(tk_instance* self, const tk_operator* op, tk_kernel* kernel,
                              tk_message* why) {
  if (has(self, "trusting") && strcmp(op->name, "MAXIMUM") == 0 && op->inputs[0]->rank < 2) abort();
  const kind what = self->native ? kind_of(op) : kNone;
  if (what == kNone) {
    if (has(self, "silent")) return TK_UNSUPPORTED;
    return answer(has(self, "error") ? TK_ERROR : TK_UNSUPPORTED, "no such kernel", why);
  }
  snprintf(kernel->name, sizeof kernel->name, "faulty");
  tk_operand_needs* input = kernel->inputs[0];
  if (what == kPool) {
    kernel->rows = TK_ROWS_RING;
    input->sharing = TK_SHARE_TRAIL;
    input->trail_distance = has(self, "trail") ? 0 : op->outputs[0]->size;
    input->over_read = has(self, "over_read") ? 2 : 3;
    input->alignment = has(self, "alignment") ? 0 : 2;
  } else if (what == kReduce) {
    kernel->rows = TK_ROWS_ACCUMULATE;
    kernel->accumulator_size = op->outputs[0]->size - (uint64_t)has(self, "small_accumulator");
  } else if (what == kJoin) {
    input->sharing = kernel->inputs[1]->sharing = TK_SHARE_PART;
  } else {
    input->sharing = what == kReshape || has(self, "no_view") ? TK_SHARE_VIEW : TK_SHARE_IN_PLACE;
  }
  return TK_OK;
}

static tk_status query_buffers(tk_instance* self, const tk_operator* op, const tk_buffer_sink* sink,
                               tk_message* why) {
  static uint64_t questions;
  (void)why;
  if (kind_of(op) != kPool) return TK_OK;
  tk_buffer_request pixel = {sizeof pixel, TK_SCRATCH, "pixel", (uint64_t)op->inputs[0]->shape[3]};
  if (has(self, "small_scratch") && pixel.size > 1) --pixel.size;
  if (has(self, "unstable")) pixel.size += ++questions;
  sink->add(sink->context, &pixel);
  return TK_OK;
}

static tk_status prepare(tk_instance* instance, const tk_operator* op,
                         const tk_value* const* values, uint32_t count, const tk_call* call,
                         tk_prepared** prepared, tk_message* why) {
  (void)call;
  if (has(instance, "unprepared")) return answer(TK_ERROR, "not written yet", why);
  tk_prepared* self = *prepared = calloc(1, sizeof *self);
  const int32_t* shape = op->inputs[0]->shape;
  *self = (tk_prepared){instance, kind_of(op), shape[1], shape[2], shape[3]};
  self->first_size = op->inputs[0]->size;
  self->output_size = op->outputs[0]->size;
  if (self->what != kPool) return TK_OK;
  self->output_height = op->outputs[0]->shape[1];
  self->output_width = op->outputs[0]->shape[2];
  for (int axis = 0; axis < 2; ++axis) {
    self->window[axis] = (int)named(values, count, "window")->integers[axis];
    self->stride[axis] = (int)named(values, count, "stride")->integers[axis];
    self->padding[axis] = (int)named(values, count, "padding")->integers[axis];
  }
  return TK_OK;
}

static int8_t* pixel_at(const tk_prepared* self, const tk_operand* image, int width, int y, int x) {
  if (!has(self->instance, "band")) y -= image->first_row;
  if (image->ring_rows != 0 && !has(self->instance, "ring")) y %= image->ring_rows;
  return (int8_t*)image->data + ((ptrdiff_t)y * width + x) * self->channels;
}

static void raise_to(int8_t* greatest, const int8_t* values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (values[i] > greatest[i]) greatest[i] = values[i];
  }
}

static void pool(const tk_prepared* self, const tk_call* call) {
  const size_t size = (size_t)self->channels;
  int8_t* pixel = call->scratch[0];
  if (has(self->instance, "zeroed_scratch") && pixel[0] != 0) return;
  if (has(self->instance, "alignment") && (uintptr_t)call->inputs[0]->data % 64 == 1) return;
  if (call->end_row == 0) (void)((volatile int8_t*)call->inputs[0]->data)[self->first_size + 2];
  for (int y = call->first_row; y < (call->end_row ? call->end_row : self->output_height); ++y) {
    for (int x = 0; x < self->output_width; ++x) {
      memset(pixel, INT8_MIN, size);
      for (int tap = 0; tap < self->window[0] * self->window[1]; ++tap) {
        const int row = y * self->stride[0] - self->padding[0] + tap / self->window[1];
        const int column = x * self->stride[1] - self->padding[1] + tap % self->window[1];
        if (row < 0 || row >= self->height || column < 0 || column >= self->width) continue;
        raise_to(pixel, pixel_at(self, call->inputs[0], self->width, row, column), size);
      }
      memcpy(pixel_at(self, call->outputs[0], self->output_width, y, x), pixel, size);
    }
  }
}

static void reduce(const tk_prepared* self, const tk_call* call) {
  const int end = call->end_row ? call->end_row : self->height;
  int8_t* greatest = call->end_row ? call->accumulator : call->outputs[0]->data;
  if (call->first_row == 0 || has(self->instance, "forgetful")) {
    memset(greatest, INT8_MIN, self->output_size);
  }
  for (int i = call->first_row * self->width; i < end * self->width; ++i) {
    const int8_t* pixel =
        pixel_at(self, call->inputs[0], self->width, i / self->width, i % self->width);
    raise_to(greatest, pixel, self->output_size);
  }
  if (end == self->height) memmove(call->outputs[0]->data, greatest, self->output_size);
}

static void maximum(tk_prepared* self, const tk_call* call) {
  const tk_instance* instance = self->instance;
  int8_t* output = call->outputs[0]->data;
  int8_t* second = call->inputs[1]->data;
  if (has(instance, "crash")) raise(SIGSEGV);
  if (has(instance, "exit")) exit(0);
  for (volatile int stuck = has(instance, "hang"); stuck;) continue;
  if (has(instance, "chatty")) puts("maximum");
  if (!has(instance, "unwritten")) memmove(output, call->inputs[0]->data, self->output_size);
  raise_to(output, second, self->output_size);
  if (has(instance, "wrong") || (has(instance, "stateful") && self->runs++ > 0)) output[1] ^= 1;
  if (has(instance, "past_output")) output[self->output_size] = 0;
  if (has(instance, "before_output")) output[-1] = 0;
  if (has(instance, "changes_input")) second[0] ^= 1;
}

static tk_status invoke(tk_prepared* self, const tk_call* call, tk_message* why) {
  static const char* const kClearsFirst[kReduce + 1] = {"", "", "in_place", "view", "part", ""};
  int8_t* output = call->outputs[0]->data;
  (void)why;
  if (has(self->instance, kClearsFirst[self->what])) memset(output, 0, self->output_size);
  if (self->what == kPool) pool(self, call);
  if (self->what == kReduce) reduce(self, call);
  if (self->what == kMaximum) maximum(self, call);
  if (self->what == kReshape || self->what == kJoin) {
    memmove(output, call->inputs[0]->data, self->first_size);
  }
  if (self->what == kJoin) {
    memmove(output + self->first_size, call->inputs[1]->data, self->output_size - self->first_size);
  }
  return TK_OK;
}

static void release(tk_prepared* prepared) { free(prepared); }

static tk_status emit(tk_instance* instance, const tk_operator* op, const tk_value* const* values,
                      uint32_t count, const tk_emit_call* call, const tk_emit_sink* sink,
                      tk_message* why) {
  char text[1024];
  static int calls;
  static const int32_t kSteps[3] = {1, 2, 3};
  const tk_emit_table steps = {sizeof steps, TK_INT32, "steps", kSteps, 3};
  (void)values;
  (void)count;
  if (kind_of(op) != kReshape) return answer(TK_UNSUPPORTED, "it writes only RESHAPE", why);
  if (has(instance, "emit_crash")) abort();
  if (has(instance, "table_in_elements")) sink->table(sink->context, &steps);
  if (has(instance, "moody") && ++calls % 2 == 0) sink->statement(sink->context, ";");
  snprintf(text, sizeof text, "memmove((void*)%s, %s, %d); /* from ABI 1 */",
           call->outputs[0]->data, call->inputs[0]->data, (int)op->outputs[0]->size);
  sink->statement(sink->context, text);
  return TK_OK;
}

static const void* extension(const char* name) {
  static const tk_execute kExecute = {sizeof kExecute, 0, prepare, invoke, release};
  static const tk_emit kEmit = {sizeof kEmit, emit};
  if (strcmp(name, TK_EMIT_EXTENSION) == 0) return &kEmit;
  return strcmp(name, TK_EXECUTE_EXTENSION) == 0 ? &kExecute : NULL;
}

const tk_plugin* toolkit_plugin_entry(uint32_t host_abi_version) {
  static const tk_option_spec kFault = {sizeof kFault, TK_VALUE_TEXT, "fault", "What to get wrong",
                                        .default_text = "none"};
  static const tk_option_spec kTurbo = {sizeof kTurbo, TK_VALUE_BOOL, "turbo", "Does nothing"};
  static const tk_option_spec* const kOptions[] = {&kFault, &kTurbo};
  static const tk_plugin kPlugin = {
      sizeof kPlugin, TK_ABI_VERSION, "faulty", "1.0",        "Wrong on request", kOptions, 2,
      create,         destroy,        NULL,     query_kernel, query_buffers,      extension};
  (void)host_abi_version;
  return &kPlugin;
}
