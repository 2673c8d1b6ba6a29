#include "tkp_move.h"

#include <string.h>

static int64_t tkp_index_at(const void* indices, int32_t index_bytes, int32_t i) {
  return index_bytes == 8 ? ((const int64_t*)indices)[i] : ((const int32_t*)indices)[i];
}

int tkp_copy(const tkp_copy_params* p, const tkp_call* call) {
  if (p->bytes != 0 && call->outputs[0].data != call->inputs[0].data)
    memmove(call->outputs[0].data, call->inputs[0].data, (size_t)p->bytes);
  return 0;
}

int tkp_constant(const tkp_copy_params* p, const tkp_call* call) {
  memcpy(call->outputs[0].data, p->table, (size_t)p->bytes);
  return 0;
}

int tkp_zeros(const tkp_copy_params* p, const tkp_call* call) {
  memset(call->outputs[0].data, 0, (size_t)p->bytes);
  return 0;
}

/* Copies of a fixed size become single loads and stores. */
TKP_APART void tkp_copy_runs(char* to, ptrdiff_t to_step, const char* from, ptrdiff_t from_step,
                             ptrdiff_t count, size_t run) {
  if (run == 1) {
    for (ptrdiff_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  } else if (run == 4) {
    for (ptrdiff_t i = 0; i < count; ++i) memcpy(to + i * to_step, from + i * from_step, 4);
  } else {
    for (ptrdiff_t i = 0; i < count; ++i) memcpy(to + i * to_step, from + i * from_step, run);
  }
}

/* Returns the end of the dense bytes that it covered. */
TKP_APART char* tkp_stride(const int32_t* axes, int32_t rank, int32_t run, char* strided,
                           char* dense, int scatter) {
  const ptrdiff_t extent = axes[0], stride = axes[1];
  if (rank > 1) {
    for (ptrdiff_t i = 0; i < extent; ++i)
      dense = tkp_stride(axes + 2, rank - 1, run, strided + i * stride, dense, scatter);
    return dense;
  }
  if (scatter) {
    tkp_copy_runs(strided, stride, dense, run, extent, (size_t)run);
  } else {
    tkp_copy_runs(dense, run, strided, stride, extent, (size_t)run);
  }
  return dense + extent * run;
}

int tkp_strided(const tkp_strided_params* p, const tkp_call* call) {
  char* const from = (char*)call->inputs[p->source].data + p->offset;
  char* const to = (char*)call->outputs[0].data;
  if (from != to) tkp_stride(p->axes, p->rank, p->run, from, to, 0);
  return 0;
}

/* The offset of the nearest corner that fits. Returns whether that is not the one asked for. */
TKP_APART int tkp_corner(const tkp_strided_params* p, const void* starts, int32_t* offset) {
  const int32_t* axis = p->corner_axes;
  int moved = 0;
  *offset = 0;
  for (int32_t i = 0; i < p->corner_rank; ++i, axis += 2) {
    const int64_t wanted = tkp_index_at(starts, p->index_bytes, i);
    const int32_t start = wanted < 0 ? 0 : wanted > axis[0] ? axis[0] : (int32_t)wanted;
    moved |= start != wanted;
    *offset += start * axis[1];
  }
  return moved;
}

int tkp_slice_at(const tkp_strided_params* p, const tkp_call* call) {
  int32_t offset;
  if (tkp_corner(p, call->inputs[1].data, &offset)) return 1;
  tkp_stride(p->axes, p->rank, p->run, (char*)call->inputs[0].data + offset,
             (char*)call->outputs[0].data, 0);
  return 0;
}

int tkp_update_at(const tkp_strided_params* p, const tkp_call* call) {
  char* out = (char*)call->outputs[0].data;
  int32_t offset;
  tkp_corner(p, call->inputs[2].data, &offset);
  if (out != call->inputs[0].data) memcpy(out, call->inputs[0].data, (size_t)p->output_bytes);
  if (call->inputs[1].data != NULL && call->inputs[1].data != out)
    tkp_stride(p->axes, p->rank, p->run, out + offset, (char*)call->inputs[1].data, 1);
  return 0;
}

int tkp_join(const tkp_parts_params* p, const tkp_call* call) {
  const size_t repeats = (size_t)p->repeats, group = (size_t)p->group_bytes;
  for (int32_t y = call->first_row; y < tkp_end_row(call, p->rows); ++y) {
    char* out = (char*)tkp_row(call->outputs, y, repeats * group);
    for (int32_t part = 0; part < p->part_count; out += p->runs[part++]) {
      const size_t run = (size_t)p->runs[part];
      if (run == 0) continue;
      const char* in = (const char*)tkp_row(&call->inputs[part], y, repeats * run);
      if (in == out) continue;
      if (p->tables == NULL) {
        tkp_copy_runs(out, p->group_bytes, in, p->runs[part], p->repeats, run);
        continue;
      }
      const uint8_t* table = p->tables + (size_t)part * 256;
      for (size_t i = 0; i < repeats; ++i) {
        for (size_t j = 0; j < run; ++j) out[i * group + j] = (char)table[(uint8_t)*in++];
      }
    }
  }
  return 0;
}

int tkp_split(const tkp_parts_params* p, const tkp_call* call) {
  const char* in = (const char*)call->inputs[p->whole].data;
  for (int32_t part = 0; part < p->part_count; in += p->runs[part++]) {
    char* out = (char*)call->outputs[part].data;
    if (p->runs[part] != 0 && out != in)
      tkp_copy_runs(out, p->runs[part], in, p->group_bytes, p->repeats, (size_t)p->runs[part]);
  }
  return 0;
}

enum { TKP_BEFORE, TKP_INSIDE, TKP_AFTER, TKP_IN_STRIDE, TKP_OUT_STRIDE, TKP_PAD_FIELDS };

TKP_APART char* tkp_fill(char* out, int32_t bytes, const char* value, int32_t value_bytes) {
  if (value_bytes != 1) {
    tkp_copy_runs(out, value_bytes, value, 0, bytes / value_bytes, (size_t)value_bytes);
  } else if (bytes != 0) {
    memset(out, *value, (size_t)bytes);
  }
  return out + bytes;
}

/* Writes in address order, so that the output can trail the input. */
static void tkp_pad_axis(const int32_t* axis, int32_t rank, const char* in, char* out,
                         const char* value, int32_t value_bytes) {
  const int32_t stride = axis[TKP_OUT_STRIDE];
  const ptrdiff_t inside = axis[TKP_INSIDE];
  out = tkp_fill(out, axis[TKP_BEFORE] * stride, value, value_bytes);
  if (rank == 1) {
    memmove(out, in, (size_t)(inside * stride));
  } else {
    for (ptrdiff_t i = 0; i < inside; ++i) {
      tkp_pad_axis(axis + TKP_PAD_FIELDS, rank - 1, in + i * axis[TKP_IN_STRIDE], out + i * stride,
                   value, value_bytes);
    }
  }
  tkp_fill(out + inside * stride, axis[TKP_AFTER] * stride, value, value_bytes);
}

int tkp_pad(const tkp_pad_params* p, const tkp_call* call) {
  const int32_t* axis = p->axes;
  const int32_t end = tkp_end_row(call, axis[TKP_BEFORE] + axis[TKP_INSIDE] + axis[TKP_AFTER]);
  char value[8];
  int32_t value_bytes = p->element_bytes;
  memcpy(value, p->value_is_input ? call->inputs[2].data : p->value, (size_t)value_bytes);
  if (memcmp(value, value + 1, (size_t)value_bytes - 1) == 0) value_bytes = 1;
  for (int32_t y = call->first_row; y < end; ++y) {
    const int32_t row = y - axis[TKP_BEFORE];
    char* out = (char*)tkp_row(call->outputs, y, (size_t)axis[TKP_OUT_STRIDE]);
    if (row < 0 || row >= axis[TKP_INSIDE]) {
      tkp_fill(out, axis[TKP_OUT_STRIDE], value, value_bytes);
    } else {
      const char* in = (const char*)tkp_row(call->inputs, row, (size_t)axis[TKP_IN_STRIDE]);
      tkp_pad_axis(axis + TKP_PAD_FIELDS, p->rank - 1, in, out, value, value_bytes);
    }
  }
  return 0;
}

/* Fills the inside, then reflects it outwards. */
static void tkp_mirror_axis(const int32_t* axis, int32_t rank, int32_t edge, const char* in,
                            char* out) {
  const ptrdiff_t stride = axis[TKP_OUT_STRIDE], inside = axis[TKP_INSIDE];
  char* first = out + axis[TKP_BEFORE] * stride;
  char* last = first + (inside - 1) * stride;
  if (rank == 1) {
    memcpy(first, in, (size_t)(inside * stride));
  } else {
    for (ptrdiff_t i = 0; i < inside; ++i) {
      tkp_mirror_axis(axis + TKP_PAD_FIELDS, rank - 1, edge, in + i * axis[TKP_IN_STRIDE],
                      first + i * stride);
    }
  }
  for (ptrdiff_t i = 0; i < axis[TKP_BEFORE]; ++i)
    memcpy(first - (i + 1) * stride, first + (i + edge) * stride, (size_t)stride);
  for (ptrdiff_t i = 0; i < axis[TKP_AFTER]; ++i)
    memcpy(last + (i + 1) * stride, last - (i + edge) * stride, (size_t)stride);
}

int tkp_mirror_pad(const tkp_pad_params* p, const tkp_call* call) {
  tkp_mirror_axis(p->axes, p->rank, p->edge, (const char*)call->inputs[0].data,
                  (char*)call->outputs[0].data);
  return 0;
}

TKP_APART void tkp_phases(const tkp_phases_params* p, char* image, char* phases, int to_phases) {
  const size_t pixel = (size_t)p->pixel_bytes;
  for (int32_t n = 0; n < p->batches * p->block_h * p->block_w; ++n) {
    const int32_t batch = n % p->batches, phase = n / p->batches;
    for (int32_t i = 0; i < p->phase_h * p->phase_w; ++i, phases += pixel) {
      const int32_t y = i / p->phase_w * p->block_h + phase / p->block_w - p->top;
      const int32_t x = i % p->phase_w * p->block_w + phase % p->block_w - p->left;
      if (y >= 0 && y < p->height && x >= 0 && x < p->width) {
        char* at = image + (size_t)((batch * p->height + y) * p->width + x) * pixel;
        memcpy(to_phases ? phases : at, to_phases ? at : phases, pixel);
      } else if (to_phases) {
        memset(phases, p->margin_byte, pixel);
      }
    }
  }
}

int tkp_space_to_batch(const tkp_phases_params* p, const tkp_call* call) {
  tkp_phases(p, (char*)call->inputs[0].data, (char*)call->outputs[0].data, 1);
  return 0;
}

int tkp_batch_to_space(const tkp_phases_params* p, const tkp_call* call) {
  tkp_phases(p, (char*)call->outputs[0].data, (char*)call->inputs[0].data, 0);
  return 0;
}

int tkp_gather(const tkp_gather_params* p, const tkp_call* call) {
  const char* in = (const char*)call->inputs[p->source].data;
  const void* indices = call->inputs[1 - p->source].data;
  char* out = (char*)call->outputs[0].data;
  for (int32_t table = 0; table < p->batches * p->outer; ++table) {
    int32_t next = table / p->outer * p->count * p->depth;
    for (int32_t i = 0; i < p->count; ++i, out += p->run) {
      int32_t at = 0;
      for (int32_t axis = 0; axis < p->depth; ++axis) {
        const int64_t index = tkp_index_at(indices, p->index_bytes, next++);
        if (index < 0 || index >= p->extents[axis]) return 1;
        at = at * p->extents[axis] + (int32_t)index;
      }
      memcpy(out, in + (ptrdiff_t)(table * p->table_bytes + at * p->run), (size_t)p->run);
    }
  }
  return 0;
}

int tkp_common_shape(const tkp_common_shape_params* p, const tkp_call* call) {
  const int32_t rank = p->ranks[0] > p->ranks[1] ? p->ranks[0] : p->ranks[1];
  for (int32_t axis = 0; axis < rank; ++axis) {
    int64_t common = 1;
    for (int i = 0; i < 2; ++i) {
      const int32_t own = axis - (rank - p->ranks[i]);
      const int64_t extent = own < 0 ? 1 : tkp_index_at(call->inputs[i].data, p->index_bytes, own);
      if (extent == 1) continue;
      if (common != 1 && common != extent) return 1;
      common = extent;
    }
    if (p->index_bytes == 8) {
      ((int64_t*)call->outputs->data)[axis] = common;
    } else {
      ((int32_t*)call->outputs->data)[axis] = (int32_t)common;
    }
  }
  return 0;
}

int tkp_one_hot(const tkp_one_hot_params* p, const tkp_call* call) {
  char* out = (char*)call->outputs[0].data;
  tkp_fill(out, p->outer * p->depth * p->inner * p->element_bytes,
           (const char*)call->inputs[3].data, p->element_bytes);
  for (int32_t i = 0; i < p->outer * p->inner; ++i) {
    const int64_t index = tkp_index_at(call->inputs[0].data, p->index_bytes, i);
    if (index < 0 || index >= p->depth) continue;
    const ptrdiff_t at = (i / p->inner * p->depth + (int32_t)index) * p->inner + i % p->inner;
    memcpy(out + at * p->element_bytes, call->inputs[2].data, (size_t)p->element_bytes);
  }
  return 0;
}
