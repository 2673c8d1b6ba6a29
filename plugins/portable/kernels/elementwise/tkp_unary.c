#include <math.h>
#include <string.h>

#include "../tkp_sigmoid.h"
#include "tkp_map.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* It stores bytes, since the output may lie over an input of another type. */
#define TKP_UNARY(name, In, Out, expression)                                             \
  TKP_MAP(                                                                               \
      name, const In* source = (const In*)in[0]; for (ptrdiff_t i = 0; i < count; ++i) { \
        const In x = source[i];                                                          \
        const Out y = (Out)(expression);                                                 \
        memcpy(output + (size_t)i * sizeof y, &y, sizeof y);                             \
      })

/* NOLINTEND(bugprone-macro-parentheses) */

#define TKP_REAL(name, expression) TKP_UNARY(name, float, float, expression)

TKP_REAL(tkp_abs_f32, fabsf(x))
TKP_REAL(tkp_ceil_f32, ceilf(x))
TKP_REAL(tkp_cos_f32, cosf(x))
TKP_REAL(tkp_elu_f32, x < 0 ? expm1f(x) : x)
TKP_REAL(tkp_exp_f32, expf(x))
TKP_REAL(tkp_floor_f32, floorf(x))
TKP_REAL(tkp_gelu_f32, 0.5f * x * erfcf(x * -0.70710678f))
TKP_REAL(tkp_gelu_tanh_f32, 0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x))))
TKP_REAL(tkp_hard_swish_f32, tkp_clamp_f32(x + 3, 0, 6) * x / 6)
TKP_REAL(tkp_leaky_relu_f32, x > 0 ? x : p->real_factor * x)
TKP_REAL(tkp_log_f32, logf(x))
TKP_REAL(tkp_logistic_f32, 1 / (1 + expf(-x)))
TKP_REAL(tkp_neg_f32, -x)
TKP_REAL(tkp_relu_f32, tkp_clamp_f32(x, p->real_least, p->real_most))
TKP_REAL(tkp_round_f32, rintf(x))
TKP_REAL(tkp_rsqrt_f32, 1 / sqrtf(x))
TKP_REAL(tkp_sign_f32, (x > 0) - (x < 0))
TKP_REAL(tkp_sin_f32, sinf(x))
TKP_REAL(tkp_sqrt_f32, sqrtf(x))
TKP_REAL(tkp_square_f32, (x * x))
TKP_REAL(tkp_tanh_f32, tanhf(x))

TKP_UNARY(tkp_lookup, uint8_t, uint8_t, p->table[x])
TKP_UNARY(tkp_logical_not, uint8_t, uint8_t, !x)
TKP_UNARY(tkp_abs_s16, int16_t, int16_t, tkp_magnitude(p, x))
TKP_UNARY(tkp_leaky_relu_s16, int16_t, int16_t, tkp_leaked(p, x))
TKP_UNARY(tkp_relu_s16, int16_t, int16_t, tkp_requantized(p, x))
TKP_UNARY(tkp_abs_s32, int32_t, int32_t, x < 0 ? -(int64_t)x : x)
TKP_UNARY(tkp_neg_s32, int32_t, int32_t, -(int64_t)x)

/* `first` is a 16-bit multiplier and a right shift here. */
TKP_INLINE int32_t tkp_sigmoid_steps(const tkp_map_params* p, int32_t x) {
  return (x * p->first.multiplier + (1 << p->first.shift >> 1)) >> p->first.shift;
}

TKP_UNARY(tkp_logistic_s16, int16_t, int16_t, tkp_sigmoid_q15(tkp_sigmoid_steps(p, x)))
TKP_UNARY(tkp_tanh_s16, int16_t, int16_t, tkp_tanh_q15(tkp_sigmoid_steps(p, x)))

/* The table has 513 little-endian samples, as for tkp_interpolate_s16. */
TKP_INLINE int16_t tkp_on_curve(const uint8_t* table, int32_t x) {
  const uint8_t* at = table + 2 * (ptrdiff_t)(256 + (x >> 7));
  const int16_t ends[2] = {(int16_t)(at[0] | at[1] << 8), (int16_t)(at[2] | at[3] << 8)};
  return tkp_between_s16(ends, x);
}

/* It rounds down, as LiteRT does. `real_factor` is the input's scale and `real_most` the output's.
 */
TKP_INLINE int32_t tkp_root(const tkp_map_params* p, int32_t x) {
  const float steps = sqrtf(p->real_factor * (float)tkp_max(x, 0)) / p->real_most;
  return steps < INT16_MAX ? (int32_t)steps : INT16_MAX;
}

TKP_UNARY(tkp_curve_s16, int16_t, int16_t, tkp_on_curve(p->table, x))
TKP_UNARY(tkp_sqrt_s16, int16_t, int16_t, tkp_root(p, x))

/* A NaN becomes the least value. */
TKP_INLINE int32_t tkp_quantized(const tkp_map_params* p, float x) {
  x /= p->real_factor;
  x = x > -65536.0f ? (x < 65536.0f ? x : 65536.0f) : -65536.0f;
  const int32_t whole = (int32_t)x;
  const float rest = x - (float)whole;
  return tkp_clamp(whole + (rest >= 0.5f) - (rest <= -0.5f) + p->output.offset, p->least, p->most);
}

TKP_UNARY(tkp_quantize_s8, float, int8_t, tkp_quantized(p, x))
TKP_UNARY(tkp_quantize_u8, float, uint8_t, tkp_quantized(p, x))
TKP_UNARY(tkp_quantize_s16, float, int16_t, tkp_quantized(p, x))

TKP_INLINE float tkp_from_half(uint32_t half) {
  const uint32_t exponent = half >> 10 & 31, fraction = half & 1023;
  const uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
  float size;
  memcpy(&size, &bits, sizeof size);
  if (exponent == 0) size = (float)fraction * 0x1p-24f;
  return half >> 15 ? -size : size;
}

TKP_UNARY(tkp_dequantize_s8, int8_t, float, (float)(x + p->first.offset) * p->real_factor)
TKP_UNARY(tkp_dequantize_u8, uint8_t, float, (float)(x + p->first.offset) * p->real_factor)
TKP_UNARY(tkp_dequantize_s16, int16_t, float, (float)(x + p->first.offset) * p->real_factor)
TKP_UNARY(tkp_dequantize_f16, uint16_t, float, tkp_from_half(x))

static int64_t tkp_load_integer(const void* in, int32_t type, ptrdiff_t i) {
  switch (type) {
    case TKP_AS_BOOL:
      return ((const uint8_t*)in)[i] != 0;
    case TKP_AS_S8:
      return ((const int8_t*)in)[i];
    case TKP_AS_U8:
      return ((const uint8_t*)in)[i];
    case TKP_AS_S16:
      return ((const int16_t*)in)[i];
    case TKP_AS_S32:
      return ((const int32_t*)in)[i];
    case TKP_AS_U32:
      return ((const uint32_t*)in)[i];
    default:
      return ((const int64_t*)in)[i];
  }
}

TKP_APART void tkp_store_integer(char* out, int32_t type, ptrdiff_t i, int64_t x) {
  const int16_t half = (int16_t)x;
  const int32_t word = (int32_t)x;
  if (type == TKP_AS_S64) {
    memcpy(out + 8 * i, &x, 8);
  } else if (type == TKP_AS_S32 || type == TKP_AS_U32) {
    memcpy(out + 4 * i, &word, 4);
  } else if (type == TKP_AS_S16) {
    memcpy(out + 2 * i, &half, 2);
  } else {
    out[i] = (char)(type == TKP_AS_BOOL ? x != 0 : x);
  }
}

static void tkp_requantize_one(const tkp_map_params* p, const char* in, char* out, ptrdiff_t i) {
  tkp_store_integer(out, p->to, i, tkp_requantized(p, (int32_t)tkp_load_integer(in, p->from, i)));
}

/* Integers wrap. A float that no int64 holds becomes 0. */
static void tkp_cast_one(const tkp_map_params* p, const char* in, char* out, ptrdiff_t i) {
  const int64_t whole = p->from == TKP_AS_F32 ? 0 : tkp_load_integer(in, p->from, i);
  if (p->from != TKP_AS_F32 && p->to != TKP_AS_F32) {
    tkp_store_integer(out, p->to, i, whole);
    return;
  }
  const float x = p->from == TKP_AS_F32 ? ((const float*)in)[i] : (float)whole;
  if (p->to == TKP_AS_F32) {
    memcpy(out + 4 * i, &x, 4);
  } else {
    tkp_store_integer(out, p->to, i,
                      p->to == TKP_AS_BOOL ? x != 0 : (fabsf(x) < 0x1p63f ? (int64_t)x : 0));
  }
}

TKP_MAP(tkp_requantize,
        for (ptrdiff_t i = 0; i < count; ++i) tkp_requantize_one(p, in[0], output, i);)
TKP_MAP(tkp_cast, for (ptrdiff_t i = 0; i < count; ++i) tkp_cast_one(p, in[0], output, i);)
