#include <math.h>
#include <string.h>

#include "tkp_map.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */

#define TKP_PAIRS(A, B, Out, a_step, b_step, invalid, expression) \
  for (ptrdiff_t i = 0; i < count; ++i) {                         \
    const A a = first[i * (a_step)];                              \
    const B b = second[i * (b_step)];                             \
    if (invalid) return 1;                                        \
    ((Out*)output)[i] = (Out)(expression);                        \
  }

/* Operands of one shape get a loop of their own, which compilers can vectorise. */
#define TKP_MIXED(name, A, B, Out, invalid, expression)                          \
  TKP_MAP(                                                                       \
      name, const A* first = (const A*)in[0]; const B* second = (const B*)in[1]; \
      if (p->walk.steps[0] && p->walk.steps[1]) {                                \
        TKP_PAIRS(A, B, Out, 1, 1, invalid, expression)                          \
      } else {TKP_PAIRS(A, B, Out, p->walk.steps[0], p->walk.steps[1], invalid, expression)})

#define TKP_SELECT(name, T)                                                             \
  TKP_MAP(                                                                              \
      name, for (ptrdiff_t i = 0; i < count; ++i) {                                     \
        const int k = in[0][i * p->walk.steps[0]] ? 1 : 2;                              \
        memmove(output + (size_t)i * sizeof(T), (const T*)in[k] + i * p->walk.steps[k], \
                sizeof(T));                                                             \
      })

/* NOLINTEND(bugprone-macro-parentheses) */

#define TKP_BINARY(name, T, expression) TKP_MIXED(name, T, T, T, 0, expression)
#define TKP_QUANTISED(name, expression)      \
  TKP_BINARY(name##_s8, int8_t, expression)  \
  TKP_BINARY(name##_u8, uint8_t, expression) \
  TKP_BINARY(name##_s16, int16_t, expression)

/* Plain integers wrap, and are then clamped by the activation. */
#define TKP_PLAIN(name, sign)                                                         \
  TKP_BINARY(name##_f32, float, tkp_clamp_f32(a sign b, p->real_least, p->real_most)) \
  TKP_BINARY(name##_s32, int32_t,                                                     \
             tkp_clamp((int32_t)((uint32_t)a sign(uint32_t) b), p->least, p->most))   \
  TKP_BINARY(name##_s64, int64_t, tkp_clamp_wide(p, (int64_t)((uint64_t)a sign(uint64_t) b)))

#define TKP_ANY_NUMBER(name, expression)      \
  TKP_QUANTISED(name, expression)             \
  TKP_BINARY(name##_f32, float, expression)   \
  TKP_BINARY(name##_s32, int32_t, expression) \
  TKP_BINARY(name##_s64, int64_t, expression)

/* The limits of int32 stand for no limit. */
TKP_INLINE int64_t tkp_clamp_wide(const tkp_map_params* p, int64_t x) {
  if (x < p->least && p->least != INT32_MIN) return p->least;
  return x > p->most && p->most != INT32_MAX ? p->most : x;
}

/* It returns an input on the scale that both share. */
TKP_INLINE int32_t tkp_on_common_scale(const tkp_scaling* s, int32_t left_shift, int32_t x) {
  return tkp_rescale(tkp_shift_left(x + s->offset, left_shift), s->multiplier, s->shift);
}
#define TKP_A tkp_on_common_scale(&p->first, p->left_shift, a)
#define TKP_B tkp_on_common_scale(&p->second, p->left_shift, b)

TKP_INLINE int32_t tkp_wrapping_product(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a * (uint32_t)b);
}
TKP_INLINE int32_t tkp_wrapping_square(int32_t x) { return tkp_wrapping_product(x, x); }

TKP_PLAIN(tkp_add, +)
TKP_PLAIN(tkp_sub, -)
TKP_PLAIN(tkp_mul, *)
TKP_QUANTISED(tkp_add, tkp_map_output(p, TKP_A + TKP_B))
TKP_QUANTISED(tkp_sub, tkp_map_output(p, TKP_A - TKP_B))
TKP_QUANTISED(tkp_mul,
              tkp_map_output(p, tkp_wrapping_product(a + p->first.offset, b + p->second.offset)))
TKP_ANY_NUMBER(tkp_max, a > b ? a : b)
TKP_ANY_NUMBER(tkp_min, a < b ? a : b)

TKP_BINARY(tkp_squared_difference_f32, float, (a - b) * (a - b))
TKP_BINARY(tkp_squared_difference_s8, int8_t, tkp_map_output(p, tkp_wrapping_square(TKP_A - TKP_B)))
TKP_BINARY(tkp_squared_difference_s16, int16_t,
           tkp_map_output(p, tkp_wrapping_square(TKP_A - TKP_B)))
TKP_BINARY(tkp_squared_difference_s32, int32_t, tkp_wrapping_square((int32_t)((int64_t)a - b)))

TKP_INLINE int32_t tkp_prelu(const tkp_map_params* p, int32_t x, int32_t slope) {
  x += p->first.offset;
  if (x >= 0) return tkp_map_output(p, x);
  x = tkp_rescale(x * (slope + p->second.offset), p->second.multiplier, p->second.shift);
  return tkp_clamp(tkp_wrapping_add(x, p->output.offset), p->least, p->most);
}

TKP_BINARY(tkp_prelu_f32, float, a >= 0 ? a : b * a)
TKP_BINARY(tkp_prelu_s8, int8_t, tkp_prelu(p, a, b))
TKP_BINARY(tkp_prelu_u8, uint8_t, tkp_prelu(p, a, b))
TKP_MIXED(tkp_prelu_s16, int16_t, int8_t, int16_t, 0, tkp_prelu(p, a, b))

/* It multiplies by the reciprocal, with both numbers shifted up to fill 32 bits. */
TKP_APART int32_t tkp_quotient(const tkp_map_params* p, int32_t a, int32_t b) {
  if (b < 0) {
    a = -a;
    b = -b;
  }
  const int32_t b_zeros = tkp_leading_zeros((uint32_t)b);
  const int32_t reciprocal = tkp_saturating_shift_left(
      tkp_two_over_one_plus((int32_t)(((uint32_t)b << b_zeros) - 0x80000000u)), 1);
  const int32_t headroom = tkp_leading_zeros((uint32_t)(a < 0 ? ~a : a)) - 1;
  const int32_t shift = p->output.shift - (31 - b_zeros) - headroom;
  const int32_t ratio = tkp_multiply_q31(tkp_shift_left(a, headroom), reciprocal);
  const int32_t x = shift < -31 ? 0 : tkp_rescale(ratio, p->output.multiplier, shift);
  return tkp_clamp(tkp_wrapping_add(x, p->output.offset), p->least, p->most);
}

/* It gives the remainder with the divisor's sign. */
#define TKP_FLOORED(rest, b) ((rest) != 0 && ((rest) < 0) != ((b) < 0) ? (rest) + (b) : (rest))
#define TKP_DIVISION(name, T, zero, expression) TKP_MIXED(name, T, T, T, b == (zero), expression)
#define TKP_OVER(a, b) ((b) == -1 ? (int32_t)(0u - (uint32_t)(a)) : (a) / (b))
#define TKP_REST(a, b) ((b) == -1 ? 0 : (a) % (b))

static float tkp_floored_rest(float a, float b) {
  const float rest = fmodf(a, b);
  return TKP_FLOORED(rest, b);
}

/* A quotient that was rounded up to a whole number must not count as one. */
static float tkp_floored_quotient(float a, float b) {
  const float ratio = a / b, whole = floorf(ratio);
  return whole == ratio && fabsf(whole) < 0x1p24f && fmaf(whole, b, -a) * b > 0 ? whole - 1 : whole;
}

TKP_BINARY(tkp_div_f32, float, tkp_clamp_f32(a / b, p->real_least, p->real_most))
TKP_DIVISION(tkp_div_s8, int8_t, -p->second.offset,
             tkp_quotient(p, a + p->first.offset, b + p->second.offset))
TKP_DIVISION(tkp_div_u8, uint8_t, -p->second.offset,
             tkp_quotient(p, a + p->first.offset, b + p->second.offset))
TKP_DIVISION(tkp_div_s16, int16_t, -p->second.offset,
             tkp_quotient(p, a + p->first.offset, b + p->second.offset))
TKP_DIVISION(tkp_div_s32, int32_t, 0, tkp_clamp(TKP_OVER(a, b), p->least, p->most))
TKP_BINARY(tkp_floor_div_f32, float, tkp_floored_quotient(a, b))
TKP_DIVISION(tkp_floor_div_s32, int32_t, 0,
             TKP_OVER(a, b) - (TKP_REST(a, b) != 0 && (a < 0) != (b < 0)))
TKP_BINARY(tkp_floor_mod_f32, float, tkp_floored_rest(a, b))
TKP_DIVISION(tkp_floor_mod_s32, int32_t, 0, TKP_FLOORED(TKP_REST(a, b), b))
TKP_BINARY(tkp_pow_f32, float, powf(a, b))

#define TKP_OUTCOME(x, y) \
  ((x) < (y) ? TKP_LESS : (x) == (y) ? TKP_EQUAL : (x) > (y) ? TKP_GREATER : TKP_UNORDERED)
#define TKP_COMPARE(name, T, x, y) \
  TKP_MIXED(name, T, T, uint8_t, 0, (p->outcomes & TKP_OUTCOME(x, y)) != 0)

TKP_COMPARE(tkp_compare_f32, float, a, b)
TKP_COMPARE(tkp_compare_s8, int8_t, TKP_A, TKP_B)
TKP_COMPARE(tkp_compare_u8, uint8_t, TKP_A, TKP_B)
TKP_COMPARE(tkp_compare_s16, int16_t, TKP_A, TKP_B)
TKP_COMPARE(tkp_compare_s32, int32_t, a, b)
TKP_COMPARE(tkp_compare_s64, int64_t, a, b)
TKP_COMPARE(tkp_compare_bool, uint8_t, a != 0, b != 0)

TKP_BINARY(tkp_logical_and, uint8_t, (a && b))
TKP_BINARY(tkp_logical_or, uint8_t, a || b)

TKP_SELECT(tkp_select_8, int8_t)
TKP_SELECT(tkp_select_16, int16_t)
TKP_SELECT(tkp_select_32, int32_t)
TKP_SELECT(tkp_select_64, int64_t)
