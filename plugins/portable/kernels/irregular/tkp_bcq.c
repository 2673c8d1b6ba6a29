#include "tkp_bcq.h"

#include "tkp_values.h"

/* Returns the row's first plane, and sets `end` past its last. */
TKP_APART int32_t tkp_planes_of(const tkp_bcq_params* p, int32_t row, int32_t* end) {
  const int32_t* cluster = p->clusters;
  int32_t first = 0;
  for (; row >= cluster[1]; cluster += 2) {
    first += cluster[0] * cluster[1];
    row -= cluster[1];
  }
  first += row * cluster[0];
  *end = first + cluster[0];
  return first;
}

TKP_INLINE float tkp_signed_by(const tkp_bcq_params* p, const void* signs, int32_t plane,
                               int32_t column, float value) {
  const uint32_t word = ((const uint32_t*)signs)[plane * p->words + (column >> 5)];
  return (word >> (column & 31) & 1) != 0 ? value : -value;
}

int tkp_bcq_dense(const tkp_bcq_params* p, const tkp_call* call) {
  const float* in = (const float*)call->inputs[0].data;
  const float* scales = (const float*)call->inputs[1].data;
  float* out = (float*)call->outputs[0].data;
  for (int32_t row = 0; row < p->rows; ++row) {
    int32_t end;
    const int32_t first = tkp_planes_of(p, row, &end);
    for (int32_t n = 0; n < p->count; ++n) {
      float total = p->has_bias ? ((const float*)call->inputs[3].data)[row] : 0;
      for (int32_t plane = first; plane < end; ++plane) {
        float sum = 0;
        for (int32_t c = 0; c < p->columns; ++c)
          sum += tkp_signed_by(p, call->inputs[2].data, plane, c, in[c * p->count + n]);
        total += scales[plane] * sum;
      }
      *out++ = tkp_clamp_f32(total, p->least, p->most);
    }
  }
  return 0;
}

int tkp_bcq_gather(const tkp_bcq_params* p, const tkp_call* call) {
  const float* scales = (const float*)call->inputs[0].data;
  const void* indices = call->inputs[2].data;
  float* out = (float*)call->outputs[0].data;
  for (int32_t i = 0; i < p->count; ++i) {
    const int64_t index = tkp_integer_at(p->index_kind, indices, i);
    if (index < 0 || index >= (p->axis == 0 ? p->rows : p->columns)) return 1;
  }
  for (int32_t y = 0; y < (p->axis == 0 ? p->count : p->rows); ++y) {
    int32_t end;
    const int32_t row = p->axis == 0 ? (int32_t)tkp_integer_at(p->index_kind, indices, y) : y;
    const int32_t first = tkp_planes_of(p, row, &end);
    for (int32_t x = 0; x < (p->axis == 0 ? p->columns : p->count); ++x) {
      const int32_t c = p->axis == 0 ? x : (int32_t)tkp_integer_at(p->index_kind, indices, x);
      float sum = 0;
      for (int32_t plane = first; plane < end; ++plane)
        sum += tkp_signed_by(p, call->inputs[1].data, plane, c, scales[plane]);
      *out++ = sum;
    }
  }
  return 0;
}
