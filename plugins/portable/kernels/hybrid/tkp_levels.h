/* This is the arithmetic that hybrid layers share. The quantised input is never stored whole: a few
 * levels at a time lie on the stack, and the sums gather where the outputs will be. */
#ifndef TKP_LEVELS_H
#define TKP_LEVELS_H

#include <math.h>

#include "../layers/tkp_products.h"
#include "tkp_hybrid.h"

/* It says how one input is quantised: real = scale x (level - zero_point). */
typedef struct tkp_range {
  float scale;
  int32_t zero_point;
  /* These are twice the scale's inverse, and twice the zero point. */
  float halves_in_one;
  float halves_at_zero;
} tkp_range;

/* It returns the quantisation of `count` floats that lie `step` apart. 0 is always a level. */
TKP_API tkp_range tkp_range_of(const float* x, int32_t step, int32_t count, int32_t is_asymmetric);

/* Halves are rounded away from zero. What no finite range holds becomes the zero point. */
TKP_INLINE int32_t tkp_level_of(const tkp_range* range, float x) {
  const float halves = range->halves_at_zero + x * range->halves_in_one;
  if (!(fabsf(halves) < 1024)) return range->zero_point;
  const int32_t whole = (int32_t)halves;
  return tkp_clamp((whole + (whole < 0 ? -1 : 1)) / 2, INT8_MIN, INT8_MAX);
}

/* `levels` may start where `x` does. */
TKP_API void tkp_store_levels(const tkp_range* range, const float* x, int32_t step, int32_t count,
                              int8_t* levels);

/* An output holds its sum until it is finished. */
typedef union tkp_slot {
  int32_t sum;
  float real;
} tkp_slot;

/* These are the weights and the sums of `units` outputs. Steps are in elements. */
typedef struct tkp_sums {
  const void* weights;
  int32_t is_packed;
  int32_t unit_step;
  int32_t depth_step;
  int32_t units;
  tkp_slot* slots;
  int32_t slot_step;
} tkp_sums;

TKP_API void tkp_clear_sums(const tkp_sums* sums);

/* It adds the products of `count` inputs with each unit's weights. Unit 0's start at `first`. */
TKP_API void tkp_add_products(const tkp_sums* sums, int32_t first, const tkp_range* range,
                              const float* x, int32_t step, int32_t count);

/* It turns the sums of channels [0, count) into outputs. */
TKP_API void tkp_finish_sums(const tkp_hybrid_weighting* q, const tkp_call* call, float input_scale,
                             tkp_slot* slots, int32_t count);

#endif
