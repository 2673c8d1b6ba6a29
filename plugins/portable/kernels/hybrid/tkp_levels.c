#include "tkp_levels.h"

enum { TKP_LEVELS_AT_ONCE = 64 };

tkp_range tkp_range_of(const float* x, int32_t step, int32_t count, int32_t is_asymmetric) {
  tkp_range range = {1, 0, 0, 0};
  float least = 0;
  float most = 0;
  for (ptrdiff_t i = 0; i < count; ++i) {
    const float value = x[i * step];
    if (value < least) least = value;
    if (value > most) most = value;
  }
  if (least == most) return range;
  if (!is_asymmetric) {
    const float reach = most > -least ? most : -least;
    range.scale = reach / INT8_MAX;
    range.halves_in_one = 2 * (INT8_MAX / reach);
    return range;
  }
  /* The zero point counts from the end of the range that is nearer to 0. */
  const double scale = ((double)most - (double)least) / 255;
  const double below = -(double)least / scale;
  const double above = (double)most / scale;
  const double zero = 128 + below < 127 + above ? below - 128 : 127 - above;
  const int32_t halves = zero > -256 && zero < 256 ? (int32_t)(2 * zero) : 0;
  range.scale = (float)scale;
  range.zero_point = tkp_clamp((halves + (halves < 0 ? -1 : 1)) / 2, INT8_MIN, INT8_MAX);
  range.halves_in_one = 2 * (1 / range.scale);
  range.halves_at_zero = (float)(2 * range.zero_point);
  return range;
}

void tkp_store_levels(const tkp_range* range, const float* x, int32_t step, int32_t count,
                      int8_t* levels) {
  const tkp_range copy = *range;
  for (ptrdiff_t i = 0; i < count; ++i) levels[i] = (int8_t)tkp_level_of(&copy, x[i * step]);
}

void tkp_clear_sums(const tkp_sums* sums) {
  for (ptrdiff_t unit = 0; unit < sums->units; ++unit) sums->slots[unit * sums->slot_step].sum = 0;
}

/* It takes four units at a time, and returns the first that is left over. */
TKP_INLINE int32_t tkp_add_to_lanes(const tkp_sums* sums, int32_t first, tkp_run levels,
                                    int32_t count) {
  const ptrdiff_t step = sums->slot_step;
  int32_t unit = 0;
  for (; sums->units - unit >= TKP_LANES; unit += TKP_LANES) {
    tkp_slot* slots = sums->slots + unit * step;
    tkp_lanes lanes;
    for (int lane = 0; lane < TKP_LANES; ++lane)
      lanes.sums[lane] = (uint32_t)slots[lane * step].sum;
    tkp_dot_lanes(&lanes, (const int8_t*)levels.data, levels.offset,
                  (const int8_t*)sums->weights + first + (ptrdiff_t)unit * sums->unit_step,
                  sums->unit_step, count);
    for (int lane = 0; lane < TKP_LANES; ++lane) slots[lane * step].sum = (int32_t)lanes.sums[lane];
  }
  return unit;
}

TKP_INLINE void tkp_add_to_units(tkp_kind kind, const tkp_sums* sums, int32_t unit, int32_t first,
                                 tkp_run levels, int32_t count) {
  for (; unit < sums->units; ++unit) {
    tkp_slot* slot = sums->slots + (ptrdiff_t)unit * sums->slot_step;
    const tkp_total before = {0, slot->sum, 0};
    const tkp_run weights =
        tkp_run_at(kind, sums->weights, first + unit * sums->unit_step, sums->depth_step, 0);
    slot->sum = tkp_dot(before, levels, weights, count).narrow;
  }
}

void tkp_add_products(const tkp_sums* sums, int32_t first, const tkp_range* range, const float* x,
                      int32_t step, int32_t count) {
  int8_t stored[TKP_LEVELS_AT_ONCE];
  for (int32_t done = 0; done < count; done += TKP_LEVELS_AT_ONCE) {
    const int32_t length = tkp_min(count - done, TKP_LEVELS_AT_ONCE);
    const int32_t start = first + done * sums->depth_step;
    tkp_store_levels(range, x + (ptrdiff_t)done * step, step, length, stored);
    const tkp_run levels = tkp_run_at(TKP_KIND_S8, stored, 0, 1, -range->zero_point);
    if (sums->is_packed) {
      tkp_add_to_units(TKP_KIND_S4, sums, 0, start, levels, length);
    } else {
      const int32_t unit =
          sums->depth_step == 1 ? tkp_add_to_lanes(sums, start, levels, length) : 0;
      tkp_add_to_units(TKP_KIND_S8, sums, unit, start, levels, length);
    }
  }
}

void tkp_finish_sums(const tkp_hybrid_weighting* q, const tkp_call* call, float input_scale,
                     tkp_slot* slots, int32_t count) {
  const float* bias = q->bias_input != 0 ? (const float*)call->inputs[q->bias_input].data : NULL;
  for (int32_t channel = 0; channel < count; ++channel) {
    const float sum = (float)slots[channel].sum;
    const float scale = q->scales[channel & -q->per_channel];
    float real = q->scales_in_turn ? sum * scale * input_scale : sum * (scale * input_scale);
    if (bias != NULL) real += bias[channel];
    slots[channel].real = tkp_clamp_f32(real, q->real_least, q->real_most);
  }
}
