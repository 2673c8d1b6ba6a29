/* Fixed-point arithmetic that rounds as TFLite's does, and is defined for any data.
 * A factor is multiplier x 2^(shift - 31). Right shifts of negative values must be arithmetic. */
#ifndef TKP_MATH_H
#define TKP_MATH_H

#include <stdint.h>

/* For the few functions that an inner loop cannot afford to call, even under -Os. */
#ifdef __GNUC__
#define TKP_INLINE static inline __attribute__((always_inline))
#else
#define TKP_INLINE static inline
#endif

TKP_INLINE int32_t tkp_min(int32_t a, int32_t b) { return a < b ? a : b; }
TKP_INLINE int32_t tkp_max(int32_t a, int32_t b) { return a > b ? a : b; }
TKP_INLINE int32_t tkp_clamp(int32_t x, int32_t least, int32_t most) {
  return tkp_min(tkp_max(x, least), most);
}

/* A NaN stays one. */
TKP_INLINE float tkp_clamp_f32(float x, float least, float most) {
  if (x < least) return least;
  return x > most ? most : x;
}

TKP_INLINE int32_t tkp_wrapping_add(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a + (uint32_t)b);
}

/* x x 2^bits, wrapping; bits in [0, 31]. */
TKP_INLINE int32_t tkp_shift_left(int32_t x, int32_t bits) {
  return (int32_t)((uint32_t)x << bits);
}

/* x x 2^bits, saturating; bits in [0, 31]. */
static inline int32_t tkp_saturating_shift_left(int32_t x, int32_t bits) {
  if (x > (INT32_MAX >> bits)) return INT32_MAX;
  return x < (INT32_MIN >> bits) ? INT32_MIN : tkp_shift_left(x, bits);
}

/* a x b / 2^31, halves rounded up. The two must not both be INT32_MIN. */
TKP_INLINE int32_t tkp_multiply_q31(int32_t a, int32_t b) {
  return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* x / 2^bits, halves rounded away from zero; bits in [0, 31]. */
TKP_INLINE int32_t tkp_rounding_shift(int32_t x, int32_t bits) {
  const uint32_t mask = ((uint32_t)1 << bits) - 1;
  return (x >> bits) + (((uint32_t)x & mask) > (mask >> 1) + ((uint32_t)x >> 31));
}

/* x times a factor, rounded twice; shift in [-31, 31]. */
TKP_INLINE int32_t tkp_rescale(int32_t x, int32_t multiplier, int32_t shift) {
  x = tkp_multiply_q31(tkp_shift_left(x, tkp_max(shift, 0)), multiplier);
  if (shift >= 0) return x;
  /* Rounding away from zero, as a floor at twice the precision and then a halving. */
  x = (x + (x >> 31)) >> ~shift;
  return x - (x >> 1);
}

/* A 48-bit x times a factor cut to 16 bits, rounded once; shift in [-31, 14]. */
static inline int32_t tkp_rescale_wide(int64_t x, int32_t multiplier, int32_t shift) {
  const int32_t reduced = multiplier < 0x7FFF0000 ? (multiplier + (1 << 15)) >> 16 : 0x7FFF;
  const uint64_t product = (uint64_t)x * (uint64_t)reduced + ((uint64_t)1 << (14 - shift));
  return (int32_t)((int64_t)product >> (15 - shift));
}

/* 32 for 0. */
static inline int32_t tkp_leading_zeros(uint32_t x) {
  int32_t count = 32;
  for (; x != 0; x >>= 1) --count;
  return count;
}

/* 1 / sqrt(x) as a factor, by five Newton steps in Q3.28. Nearly 1 for x below 2. */
static inline int32_t tkp_inverse_sqrt(int32_t x, int32_t* shift) {
  int32_t right = 11;
  int32_t root = 1 << 28;
  *shift = 0;
  if (x <= 1) return INT32_MAX;
  for (; x >= (1 << 29); x /= 4) ++right;
  for (; x < (1 << 27); x *= 4) --right;
  const int32_t half_x = tkp_rounding_shift(x >> 1, 1);
  for (int step = 0; step < 5; ++step) {
    const int32_t cube =
        tkp_saturating_shift_left(tkp_multiply_q31(tkp_multiply_q31(root, root), root), 6);
    root = tkp_saturating_shift_left(
        tkp_multiply_q31(3 << 27, root) - tkp_multiply_q31(half_x, cube), 3);
  }
  root = tkp_multiply_q31(root, 1518500250); /* sqrt(1/2) */
  if (right < 0) return tkp_shift_left(root, -right);
  *shift = -right;
  return root;
}

/* 2 / (1 + x) in Q2.29 for a Q0.31 x of at least 0, by three Newton steps. */
static inline int32_t tkp_two_over_one_plus(int32_t x) {
  const int32_t half = (x >> 1) + (1 << 30);
  int32_t guess = 1515870810 + tkp_multiply_q31(half, -1010580540); /* 48/17 - 32/17 x half */
  for (int step = 0; step < 3; ++step) {
    const int32_t error = (1 << 29) - tkp_multiply_q31(half, guess);
    guess += tkp_saturating_shift_left(tkp_multiply_q31(guess, error), 2);
  }
  return guess;
}

/* Linear interpolation between two samples, by the low 7 bits of x. */
TKP_INLINE int16_t tkp_between_s16(const int16_t* below, int32_t x) {
  const int16_t slope = (int16_t)(below[1] - below[0]);
  return (int16_t)(below[0] + ((slope * (x & 127) + 64) >> 7));
}

/* Linear interpolation in 513 samples that span the int16 range. */
static inline int16_t tkp_interpolate_s16(const int16_t* table, int32_t x) {
  return tkp_between_s16(table + 256 + (x >> 7), x);
}

#endif
