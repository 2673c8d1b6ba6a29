#include "tkp_scatter.h"

#include <string.h>

#include "tkp_values.h"

/* Integers wrap. */
TKP_APART void tkp_add_run(int32_t kind, void* sums, int32_t to, const void* terms, int32_t from,
                           int32_t count) {
  for (int32_t i = 0; i < count; ++i) {
    if (kind == TKP_KIND_F32) {
      ((float*)sums)[to + i] += ((const float*)terms)[from + i];
    } else {
      const uint64_t sum = (uint64_t)tkp_integer_at(kind, sums, to + i) +
                           (uint64_t)tkp_integer_at(kind, terms, from + i);
      tkp_put_integer(kind, sums, to + i, (int64_t)sum);
    }
  }
}

TKP_APART int tkp_is_planned_shape(const tkp_scatter_params* p, const void* shape) {
  for (int32_t axis = 0; axis < p->rank; ++axis) {
    if (tkp_integer_at(p->shape_kind, shape, axis) != p->extents[axis]) return 0;
  }
  return 1;
}

/* Returns the first element of a place, or -1 if an index is out of range. */
TKP_APART int32_t tkp_place_of(const tkp_scatter_params* p, const void* indices, int32_t place) {
  int32_t at = 0;
  for (int32_t axis = 0; axis < p->depth; ++axis) {
    const int64_t index = tkp_integer_at(p->index_kind, indices, place * p->depth + axis);
    if (index < 0 || index >= p->extents[axis]) return -1;
    at = at * p->extents[axis] + (int32_t)index;
  }
  return at * p->run;
}

int tkp_scatter_nd(const tkp_scatter_params* p, const tkp_call* call) {
  uint8_t* out = (uint8_t*)call->outputs[0].data;
  const uint8_t* updates = (const uint8_t*)call->inputs[1].data;
  if (!tkp_is_planned_shape(p, call->inputs[2].data)) return 1;
  memset(out, 0, (size_t)p->elements * tkp_kind_bytes((tkp_kind)p->kind));
  for (int32_t i = 0; i < p->count; ++i) {
    const int32_t at = tkp_place_of(p, call->inputs[0].data, i);
    if (at < 0) return 1;
    if (p->is_bool) {
      for (int32_t j = 0; j < p->run; ++j) out[at + j] |= updates[i * p->run + j];
    } else {
      tkp_add_run(p->kind, out, at, updates, i * p->run, p->run);
    }
  }
  return 0;
}

int tkp_sparse_to_dense(const tkp_scatter_params* p, const tkp_call* call) {
  const size_t bytes = tkp_kind_bytes((tkp_kind)p->kind);
  const char* values = (const char*)call->inputs[2].data;
  char* out = (char*)call->outputs[0].data;
  if (!tkp_is_planned_shape(p, call->inputs[1].data)) return 1;
  for (int32_t i = 0; i < p->elements; ++i)
    memcpy(out + (size_t)i * bytes, call->inputs[3].data, bytes);
  for (int32_t i = 0; i < p->count; ++i) {
    const int32_t at = tkp_place_of(p, call->inputs[0].data, i);
    if (at < 0) return 1;
    memcpy(out + (size_t)at * bytes, values + (size_t)(i * p->value_step) * bytes, bytes);
  }
  return 0;
}

int tkp_segment_sum(const tkp_segment_params* p, const tkp_call* call) {
  const int32_t row_bytes = p->run * (int32_t)tkp_kind_bytes((tkp_kind)p->kind);
  void* out = call->outputs[0].data;
  int32_t count = 0;
  if (out != NULL) memset(out, 0, (size_t)p->room * (size_t)row_bytes);
  for (int32_t y = 0; y < p->rows; ++y) {
    const int64_t segment = tkp_integer_at(p->index_kind, call->inputs[1].data, y);
    if (segment < tkp_max(count - 1, 0) || segment >= p->room) return 1;
    count = (int32_t)segment + 1;
    tkp_add_run(p->kind, out, (count - 1) * p->run, call->inputs[0].data, y * p->run, p->run);
  }
  return tkp_close_room(call, p->count_output, count, p->room, 0);
}

int tkp_set_diagonal(const tkp_diagonal_params* p, const tkp_call* call) {
  const size_t element = (size_t)p->element_bytes;
  const size_t row = (size_t)p->columns * element, matrix = (size_t)p->rows * row;
  const char* diagonal = (const char*)call->inputs[p->source].data;
  char* out = (char*)call->outputs[0].data;
  if (p->source == 0) {
    memset(out, 0, (size_t)p->matrices * matrix);
  } else if (out != call->inputs[0].data) {
    memcpy(out, call->inputs[0].data, (size_t)p->matrices * matrix);
  }
  for (int32_t n = 0; n < p->matrices; ++n, out += matrix) {
    for (int32_t i = 0; i < tkp_min(p->rows, p->columns); ++i, diagonal += element)
      memcpy(out + (size_t)i * (row + element), diagonal, element);
  }
  return 0;
}

int tkp_reverse_sequence(const tkp_sequence_params* p, const tkp_call* call) {
  const size_t run = (size_t)p->run;
  for (int32_t i = 0; i < p->runs; ++i) {
    const int32_t batch = i / p->batch_stride % p->batches, step = i / p->step_stride % p->steps;
    const int64_t length = tkp_integer_at(p->length_kind, call->inputs[1].data, batch);
    if (length < 0 || length > p->steps) return 1;
    const int32_t mirrored = step < length ? (int32_t)length - 1 - step : step;
    const int32_t from = i + (mirrored - step) * p->step_stride;
    memcpy((char*)call->outputs[0].data + (size_t)i * run,
           (const char*)call->inputs[0].data + (size_t)from * run, run);
  }
  return 0;
}
