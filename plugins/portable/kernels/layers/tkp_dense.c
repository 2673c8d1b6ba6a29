#include "tkp_products.h"

/* This is what one call takes in of one batch: `rows` runs of `columns` elements. Sums wait in the
 * accumulator between calls. */
typedef struct tkp_dense_part {
  tkp_patch patch;
  const void* earlier; /* These are the sums so far, or NULL. */
  int is_last;
} tkp_dense_part;

TKP_INLINE tkp_dense_part tkp_part_of(tkp_kind kind, const tkp_dense_params* p,
                                      const tkp_call* call, int32_t batch) {
  const int32_t length = call->end_row != 0 ? p->row_size : p->depth;
  tkp_dense_part part;
  part.patch =
      tkp_patch_at(call->inputs, batch + call->first_row, (size_t)length * tkp_kind_bytes(kind));
  part.patch.rows = tkp_end_row(call, 1) - call->first_row;
  part.patch.columns = length;
  part.patch.first_tap = call->first_row * length;
  part.earlier = call->first_row != 0 ? call->accumulator : NULL;
  part.is_last = tkp_end_row(call, 1) * length == p->depth;
  return part;
}

TKP_INLINE void tkp_dense_unit(tkp_kind kind, const tkp_dense_params* p, const tkp_call* call,
                               const tkp_dense_part* part, int32_t unit, void* output) {
  const tkp_patch* patch = &part->patch;
  const tkp_bias bias = tkp_bias_of(&p->weighting, call, 1);
  tkp_total total = {0, 0, 0};
  if (part->earlier != NULL) total = tkp_get_total(tkp_sum_kind(kind), part->earlier, unit);
  size_t row = patch->first_row;
  for (int32_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
    total = tkp_dot(total, tkp_run_at(kind, patch->data + row, 0, 1, bias.input_offset),
                    tkp_run_at(tkp_weight_kind(kind), call->inputs[1].data,
                               unit * p->depth + patch->first_tap + y * patch->columns, 1,
                               p->weighting.filter_offset),
                    patch->columns);
  }
  if (part->is_last) {
    tkp_finish(kind, &p->weighting, total, bias.values, unit, output);
  } else {
    tkp_put_total(tkp_sum_kind(kind), call->accumulator, unit, total);
  }
}

/* It returns what the filter's offset adds to every unit's sum. */
static uint32_t tkp_filter_offset_term(const tkp_weighting* q, const tkp_patch* patch,
                                       int32_t offset) {
  uint32_t sum = 0;
  size_t row = patch->first_row;
  if (q->filter_offset == 0) return 0;
  for (int32_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
    const int8_t* x = (const int8_t*)patch->data + row;
    for (int32_t i = 0; i < patch->columns; ++i) sum += (uint32_t)(x[i] + offset);
  }
  return sum * (uint32_t)q->filter_offset;
}

/* It computes four units at a time, and returns the first that is left over. */
static int32_t tkp_dense_lanes(const tkp_dense_params* p, const tkp_call* call,
                               const tkp_dense_part* part, int8_t* output) {
  const tkp_patch* patch = &part->patch;
  const tkp_bias bias = tkp_bias_of(&p->weighting, call, 1);
  const uint32_t shared = tkp_filter_offset_term(&p->weighting, patch, bias.input_offset);
  const int32_t end = p->units - p->units % TKP_LANES;
  for (int32_t unit = 0; unit < end; unit += TKP_LANES) {
    const int8_t* const weights = (const int8_t*)tkp_element(TKP_KIND_S8, call->inputs[1].data,
                                                             unit * p->depth + patch->first_tap);
    tkp_lanes lanes = tkp_lanes_at(part->earlier != NULL ? part->earlier : bias.values, unit);
    size_t row = patch->first_row;
    for (ptrdiff_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
      tkp_dot_lanes(&lanes, (const int8_t*)patch->data + row, bias.input_offset,
                    weights + y * patch->columns, p->depth, patch->columns);
    }
    for (int lane = 0; shared != 0 && lane < TKP_LANES; ++lane) lanes.sums[lane] += shared;
    if (part->is_last) {
      tkp_finish_lanes(&p->weighting, &lanes, unit, output);
    } else {
      ((tkp_lanes*)call->accumulator)[unit / TKP_LANES] = lanes;
    }
  }
  return end;
}

TKP_INLINE void tkp_dense_batches(tkp_kind kind, const tkp_dense_params* p, const tkp_call* call) {
  for (int32_t batch = 0; batch < p->batches; ++batch) {
    const tkp_dense_part part = tkp_part_of(kind, p, call, batch);
    void* output =
        (char*)call->outputs->data + (size_t)batch * (size_t)p->units * tkp_kind_bytes(kind);
    int32_t unit = kind == TKP_KIND_S8 ? tkp_dense_lanes(p, call, &part, (int8_t*)output) : 0;
    for (; unit < p->units; ++unit) tkp_dense_unit(kind, p, call, &part, unit, output);
  }
}

TKP_TYPED_KERNEL(tkp_dense_f32, tkp_dense_params, tkp_dense_batches, TKP_KIND_F32)
TKP_TYPED_KERNEL(tkp_dense_s8, tkp_dense_params, tkp_dense_batches, TKP_KIND_S8)
TKP_TYPED_KERNEL(tkp_dense_u8, tkp_dense_params, tkp_dense_batches, TKP_KIND_U8)
TKP_TYPED_KERNEL(tkp_dense_s16, tkp_dense_params, tkp_dense_batches, TKP_KIND_S16)
TKP_TYPED_KERNEL(tkp_dense_s16_wide, tkp_dense_params, tkp_dense_batches, TKP_KIND_S16_WIDE)
TKP_TYPED_KERNEL(tkp_dense_s8_by_s4, tkp_dense_params, tkp_dense_batches,
                 TKP_KIND_WITH(TKP_KIND_S8, TKP_WEIGHTS_S4))
TKP_TYPED_KERNEL(tkp_dense_s16_by_s4, tkp_dense_params, tkp_dense_batches,
                 TKP_KIND_WITH(TKP_KIND_S16, TKP_WEIGHTS_S4))
TKP_TYPED_KERNEL(tkp_dense_s16_wide_by_s4, tkp_dense_params, tkp_dense_batches,
                 TKP_KIND_WITH(TKP_KIND_S16_WIDE, TKP_WEIGHTS_S4))
TKP_TYPED_KERNEL(tkp_dense_s16_wide_by_s16, tkp_dense_params, tkp_dense_batches,
                 TKP_KIND_WITH(TKP_KIND_S16_WIDE, TKP_WEIGHTS_S16))
TKP_TYPED_KERNEL(tkp_dense_s16_wide_by_s16_plus_s32, tkp_dense_params, tkp_dense_batches,
                 TKP_KIND_WITH(TKP_KIND_S16_WIDE, TKP_WEIGHTS_S16 | TKP_BIAS_S32))
