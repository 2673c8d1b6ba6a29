/* These are the inner loops and the output stage of the layers in tkp_layers.h. */
#ifndef TKP_PRODUCTS_H
#define TKP_PRODUCTS_H

#include "../tkp_kind.h"
#include "tkp_layers.h"

TKP_INLINE tkp_kind tkp_weight_kind(tkp_kind kind) {
  if (kind & TKP_WEIGHTS_S4) return TKP_KIND_S4;
  if (kind & TKP_WEIGHTS_S16) return TKP_KIND_S16;
  return kind == TKP_KIND_F32 || kind == TKP_KIND_U8 ? kind : TKP_KIND_S8;
}

/* A run is of values that lie `step` elements apart, with the offset that an integer one gets. */
typedef struct tkp_run {
  tkp_kind kind;
  const void* data;
  int32_t step;
  int32_t offset;
  int32_t first; /* It is the index in `data`, and 0 unless the values are packed. */
} tkp_run;

TKP_INLINE tkp_run tkp_run_at(tkp_kind kind, const void* data, int32_t first, int32_t step,
                              int32_t offset) {
  const int is_packed = kind == TKP_KIND_S4;
  const tkp_run run = {tkp_plain_kind(kind), is_packed ? data : tkp_element(kind, data, first),
                       step, offset, is_packed ? first : 0};
  return run;
}

TKP_INLINE tkp_total tkp_add_product(tkp_total total, tkp_run x, int32_t index, int32_t weight) {
  const int32_t product = (tkp_get(x.kind, x.data, index * x.step) + x.offset) * weight;
  total.narrow = tkp_wrapping_add(total.narrow, product);
  total.wide += product;
  return total;
}

/* It takes contiguous int4 weights a byte at a time. They have no offset. */
TKP_INLINE tkp_total tkp_dot_packed(tkp_total total, tkp_run x, tkp_run w, int32_t count) {
  const int8_t* pairs = (const int8_t*)w.data + (w.first >> 1);
  int32_t i = w.first & 1;
  if (count == 0) return total;
  if (i != 0) total = tkp_add_product(total, x, 0, *pairs++ >> 4);
  for (; i + 1 < count; i += 2) {
    const int32_t pair = *pairs++;
    total = tkp_add_product(tkp_add_product(total, x, i, tkp_low_half(pair)), x, i + 1, pair >> 4);
  }
  return i < count ? tkp_add_product(total, x, i, tkp_low_half(*pairs)) : total;
}

/* It adds products to `total` one by one. Where both runs are int16, their offsets must be 0. */
TKP_INLINE tkp_total tkp_dot(tkp_total total, tkp_run x, tkp_run w, int32_t count) {
  if (w.kind == TKP_KIND_S4 && w.step == 1) return tkp_dot_packed(total, x, w, count);
  for (int32_t i = 0; i < count; ++i) {
    if (x.kind == TKP_KIND_F32) {
      total.real += ((const float*)x.data)[(ptrdiff_t)i * x.step] *
                    ((const float*)w.data)[(ptrdiff_t)i * w.step];
    } else {
      const int32_t product = (tkp_get(x.kind, x.data, i * x.step) + x.offset) *
                              (tkp_get(w.kind, w.data, w.first + i * w.step) + w.offset);
      total.narrow = tkp_wrapping_add(total.narrow, product);
      total.wide += product;
    }
  }
  return total;
}

/* This bias and this input offset go together. */
typedef struct tkp_bias {
  const void* values; /* It may be NULL. */
  int32_t input_offset;
} tkp_bias;

TKP_INLINE tkp_bias tkp_bias_of(const tkp_weighting* q, const tkp_call* call, int meets_all) {
  tkp_bias bias = {q->folded_bias, 0};
  if (bias.values == NULL || !meets_all) {
    bias.values = q->bias_input != 0 ? call->inputs[q->bias_input].data : NULL;
    bias.input_offset = q->input_offset;
  }
  return bias;
}

TKP_INLINE tkp_bias tkp_patch_bias(const tkp_conv_params* p, const tkp_call* call,
                                   const tkp_patch* patch) {
  return tkp_bias_of(
      &p->weighting, call,
      patch->rows == p->window.rows.taps && patch->columns == p->window.columns.taps);
}

TKP_INLINE tkp_total tkp_bias_at(tkp_kind kind, const void* bias, int32_t channel) {
  if (!(kind & (TKP_BIAS_S16 | TKP_BIAS_S32)))
    return tkp_get_total(tkp_sum_kind(kind), bias, channel);
  const tkp_total widened = {
      0, 0, tkp_get(kind & TKP_BIAS_S16 ? TKP_KIND_S16 : TKP_KIND_S32, bias, channel)};
  return widened;
}

/* It writes output[channel]. */
TKP_INLINE void tkp_finish(tkp_kind kind, const tkp_weighting* q, tkp_total total, const void* bias,
                           int32_t channel, void* output) {
  if (bias != NULL) total = tkp_add_totals(total, tkp_bias_at(kind, bias, channel));
  if (kind == TKP_KIND_F32) {
    ((float*)output)[channel] = tkp_clamp_f32(total.real, q->real_least, q->real_most);
    return;
  }
  const int32_t multiplier = q->multipliers[channel & -q->per_channel];
  const int8_t shift = q->shifts[channel & -q->per_channel];
  const int32_t scaled = tkp_plain_kind(kind) == TKP_KIND_S16_WIDE
                             ? tkp_rescale_wide(total.wide, multiplier, shift)
                             : tkp_rescale(total.narrow, multiplier, shift);
  tkp_put(kind, output, channel,
          tkp_clamp(tkp_wrapping_add(scaled, q->output_offset), q->least, q->most));
}

/* It returns the element at which an operand of a product has the matrix for one of the batch. */
static inline int32_t tkp_matrix_start(const int32_t* batches, const tkp_matmul_operand* operand,
                                       int32_t batch) {
  int32_t start = 0;
  for (int axis = TKP_MATMUL_BATCH_AXES - 1; axis >= 0; --axis) {
    start += batch % batches[axis] * operand->batch_steps[axis];
    batch /= batches[axis];
  }
  return start;
}

/* The int8 kernels sum this many channels in one pass: what a Cortex-M's registers hold. */
enum { TKP_LANES = 4 };

/* They are unsigned, so that they wrap. */
typedef struct tkp_lanes {
  uint32_t sums[TKP_LANES];
} tkp_lanes;

/* It returns four int32 values from `channel` on, or zeros for NULL. */
TKP_INLINE tkp_lanes tkp_lanes_at(const void* values, int32_t channel) {
  if (values == NULL) return (tkp_lanes){{0, 0, 0, 0}};
  const uint32_t* first = (const uint32_t*)values + channel;
  return (tkp_lanes){{first[0], first[1], first[2], first[3]}};
}

/* It adds the products of `count` inputs, at least one, with four filters that lie `step` apart.
 * It is not inline, so that its loop has all the registers. */
TKP_API void tkp_dot_lanes(tkp_lanes* lanes, const int8_t* x, int32_t offset, const int8_t* w,
                           int32_t step, int32_t count);

/* It writes four channels from `channel` on. The sums include the bias. */
TKP_API void tkp_finish_lanes(const tkp_weighting* q, const tkp_lanes* lanes, int32_t channel,
                              int8_t* output);

#endif
