/* The integer kernels use TFLite's approximations and constants, since results must be the same. */
#include "tkp_normalize.h"

#include <float.h>
#include <math.h>

#include "tkp_kind.h"

static float tkp_largest_float(const float* x, int32_t count) {
  float largest = -FLT_MAX;
  for (int32_t i = 0; i < count; ++i) largest = x[i] > largest ? x[i] : largest;
  return largest;
}

static void tkp_softmax_real(const tkp_normalize_params* p, const float* x, float* y) {
  const float largest = tkp_largest_float(x, p->row_size);
  float sum = 0;
  for (int32_t i = 0; i < p->row_size; ++i) {
    y[i] = expf((x[i] - largest) * p->beta);
    sum += y[i];
  }
  for (int32_t i = 0; i < p->row_size; ++i) y[i] /= sum;
}

static void tkp_log_softmax_real(const tkp_normalize_params* p, const float* x, float* y) {
  const float largest = tkp_largest_float(x, p->row_size);
  /* The largest value's 1 is kept apart, since adding it rounds away a small rest. */
  float one = 0, rest = 0;
  for (int32_t i = 0; i < p->row_size; ++i) {
    if (x[i] == largest && one == 0) {
      one = 1;
    } else {
      rest += expf(x[i] - largest);
    }
  }
  const float sum = one + rest;
  const float log_sum = logf(sum) + (sum < 2 ? rest - (sum - one) : 0);
  for (int32_t i = 0; i < p->row_size; ++i) y[i] = x[i] - largest - log_sum;
}

static void tkp_l2_real(const tkp_normalize_params* p, const float* x, float* y) {
  float squares = 0;
  for (int32_t i = 0; i < p->row_size; ++i) squares += x[i] * x[i];
  const float length = tkp_clamp_f32(sqrtf(squares), 1e-6F, FLT_MAX);
  for (int32_t i = 0; i < p->row_size; ++i) y[i] = x[i] / length;
}

TKP_INLINE int32_t tkp_least_of(tkp_kind kind) {
  if (kind == TKP_KIND_U8) return 0;
  return kind == TKP_KIND_S8 ? INT8_MIN : INT16_MIN;
}

TKP_INLINE int32_t tkp_largest_integer(tkp_kind kind, const void* x, int32_t count) {
  int32_t largest = INT32_MIN;
  for (int32_t i = 0; i < count; ++i) largest = tkp_max(largest, tkp_get(kind, x, i));
  return largest;
}

/* Of two numbers that are not negative. */
static int32_t tkp_saturating_sum(int32_t a, int32_t b) {
  return a > INT32_MAX - b ? INT32_MAX : a + b;
}

static int32_t tkp_exp_below(const tkp_normalize_params* p, int32_t distance) {
  return distance < p->exp_count ? p->exps[distance] : 0;
}

/* In Q12.19; at least 1. */
TKP_INLINE int32_t tkp_sum_of_exps(tkp_kind kind, const tkp_normalize_params* p, const void* x,
                                   int32_t largest) {
  int32_t sum = 0;
  for (int32_t i = 0; i < p->row_size; ++i) {
    sum = tkp_saturating_sum(
        sum, tkp_rounding_shift(tkp_exp_below(p, largest - tkp_get(kind, x, i)), 12));
  }
  return sum;
}

/* Of two numbers whose sum is not negative. */
static int32_t tkp_midpoint(int32_t a, int32_t b) { return (int32_t)(((int64_t)a + b + 1) >> 1); }

/* 1 / (1 + x) in Q0.31. */
TKP_APART int32_t tkp_reciprocal_of_one_plus(int32_t x) {
  return tkp_saturating_shift_left(tkp_two_over_one_plus(x), 1);
}

/* The logarithm, from Q12.19 to Q5.26, of an x of at least 1. It splits x into a power of sqrt(2)
 * and a rest near 2^(-1/4), and takes a Pade approximation of the rest. */
TKP_APART int32_t tkp_logarithm(int32_t x) {
  const int32_t sqrt_half = 1518500250;
  const int32_t centre = 1805811301;
  const int32_t zeros = tkp_leading_zeros((uint32_t)x);
  const int32_t spare = tkp_leading_zeros((uint32_t)tkp_multiply_q31(x, sqrt_half)) - 1;
  const int32_t rest = tkp_min(
      tkp_saturating_shift_left(tkp_multiply_q31(tkp_shift_left(x, zeros - 1), sqrt_half), 1),
      tkp_saturating_shift_left(x, spare));
  const int32_t power = tkp_max(4 * (12 - zeros) + 1, 4 * (12 - spare) - 1) * (1 << 23);
  const int32_t gap = 2 * (rest - centre);
  const int32_t square = tkp_multiply_q31(gap, gap);
  const int32_t above =
      tkp_multiply_q31(gap, rest) + tkp_multiply_q31(tkp_multiply_q31(gap, square), 117049297);
  const int32_t below = tkp_multiply_q31(tkp_midpoint(rest, centre),
                                         1057819769 + gap + tkp_multiply_q31(127690142, square)) +
                        tkp_multiply_q31(638450708, gap);
  return 2 * (tkp_multiply_q31(power, 1488522236) +
              tkp_multiply_q31(tkp_rounding_shift(above, 6), tkp_reciprocal_of_one_plus(below)));
}

TKP_INLINE void tkp_softmax_8(tkp_kind kind, tkp_kind output, const tkp_normalize_params* p,
                              const void* x, void* y) {
  const int32_t bits = 8 * (int32_t)tkp_kind_bytes(output);
  const int32_t largest = tkp_largest_integer(kind, x, p->row_size);
  const int32_t sum = tkp_sum_of_exps(kind, p, x, largest);
  const int32_t zeros = tkp_leading_zeros((uint32_t)sum);
  const int32_t scale = tkp_reciprocal_of_one_plus(tkp_shift_left(sum, zeros) & INT32_MAX);
  const int32_t shift = 12 - zeros + 31 - bits;
  for (int32_t i = 0; i < p->row_size; ++i) {
    const int32_t share = tkp_multiply_q31(scale, tkp_exp_below(p, largest - tkp_get(kind, x, i)));
    const int32_t steps = shift < 32 ? tkp_rounding_shift(share, shift) : 0;
    tkp_put(output, y, i, tkp_least_of(output) + tkp_min(steps, (1 << bits) - 1));
  }
}

TKP_INLINE void tkp_log_softmax_8(tkp_kind kind, const tkp_normalize_params* p, const void* x,
                                  void* y) {
  const int32_t largest = tkp_largest_integer(kind, x, p->row_size);
  const int32_t log_sum = tkp_logarithm(tkp_sum_of_exps(kind, p, x, largest));
  for (int32_t i = 0; i < p->row_size; ++i) {
    const int32_t distance = largest - tkp_get(kind, x, i);
    int32_t steps = -255;
    if (distance < p->exp_count) {
      /* The output ends at -16, so stopping at -17 changes nothing and cannot overflow. */
      const int32_t real = tkp_max(tkp_rescale(-distance, p->multiplier, p->shift), -(17 << 26));
      steps = tkp_clamp(tkp_rounding_shift(real - log_sum, 22), -255, 0);
    }
    tkp_put(kind, y, i, tkp_least_of(kind) + 255 + steps);
  }
}

static void tkp_softmax_16(const tkp_normalize_params* p, const int16_t* x, int16_t* y) {
  const int32_t largest = tkp_largest_integer(TKP_KIND_S16, x, p->row_size);
  int32_t sum = 0;
  for (int32_t i = 0; i < p->row_size; ++i) {
    const int32_t scaled = tkp_rescale(x[i] - largest, p->multiplier, p->shift);
    y[i] = tkp_interpolate_s16(p->exp_samples, tkp_clamp(scaled, -65535, 0) + INT16_MAX);
    sum = tkp_saturating_sum(sum, y[i]);
  }
  const int32_t zeros = tkp_leading_zeros((uint32_t)sum);
  const int32_t leading = tkp_rounding_shift(tkp_shift_left(sum, zeros - 1), 14);
  const int32_t scale =
      tkp_interpolate_s16(p->reciprocal_samples, tkp_min(leading - (3 << 15), INT16_MAX));
  for (int32_t i = 0; i < p->row_size; ++i) {
    y[i] = (int16_t)tkp_min(tkp_rounding_shift(y[i] * scale, 31 - zeros), INT16_MAX);
  }
}

TKP_INLINE void tkp_l2_8(tkp_kind kind, const tkp_normalize_params* p, const void* x, void* y) {
  int32_t squares = 0;
  int32_t shift = 0;
  for (int32_t i = 0; i < p->row_size; ++i) {
    const int32_t value = tkp_get(kind, x, i) + p->input_offset;
    squares = tkp_saturating_sum(squares, value * value);
  }
  const int32_t multiplier = tkp_inverse_sqrt(squares, &shift);
  for (int32_t i = 0; i < p->row_size; ++i) {
    const int32_t value = tkp_get(kind, x, i) + p->input_offset;
    /* The two types round differently in TFLite. */
    const int32_t steps = kind == TKP_KIND_U8 ? tkp_rescale(128 * value, multiplier, shift)
                                              : tkp_rescale(value, multiplier, shift + 7);
    tkp_put(kind, y, i, tkp_least_of(kind) + tkp_clamp(128 + steps, 0, 255));
  }
}

/* Defines a kernel that evaluates `one_row` with x and y at each row of the input and output. */
#define TKP_BY_ROW(name, input_kind, output_kind, one_row)                                  \
  int name(const tkp_normalize_params* p, const tkp_call* call) {                           \
    for (int32_t row = 0; row < p->rows; ++row) {                                           \
      const size_t first = (size_t)row * (size_t)p->row_size;                               \
      const void* x = (const char*)call->inputs->data + first * tkp_kind_bytes(input_kind); \
      void* y = (char*)call->outputs->data + first * tkp_kind_bytes(output_kind);           \
      one_row;                                                                              \
    }                                                                                       \
    return 0;                                                                               \
  }

TKP_BY_ROW(tkp_softmax_f32, TKP_KIND_F32, TKP_KIND_F32,
           tkp_softmax_real(p, (const float*)x, (float*)y))
TKP_BY_ROW(tkp_softmax_s8, TKP_KIND_S8, TKP_KIND_S8,
           tkp_softmax_8(TKP_KIND_S8, TKP_KIND_S8, p, x, y))
TKP_BY_ROW(tkp_softmax_s8_to_s16, TKP_KIND_S8, TKP_KIND_S16,
           tkp_softmax_8(TKP_KIND_S8, TKP_KIND_S16, p, x, y))
TKP_BY_ROW(tkp_softmax_u8, TKP_KIND_U8, TKP_KIND_U8,
           tkp_softmax_8(TKP_KIND_U8, TKP_KIND_U8, p, x, y))
TKP_BY_ROW(tkp_softmax_s16, TKP_KIND_S16, TKP_KIND_S16,
           tkp_softmax_16(p, (const int16_t*)x, (int16_t*)y))
TKP_BY_ROW(tkp_log_softmax_f32, TKP_KIND_F32, TKP_KIND_F32,
           tkp_log_softmax_real(p, (const float*)x, (float*)y))
TKP_BY_ROW(tkp_log_softmax_s8, TKP_KIND_S8, TKP_KIND_S8, tkp_log_softmax_8(TKP_KIND_S8, p, x, y))
TKP_BY_ROW(tkp_log_softmax_u8, TKP_KIND_U8, TKP_KIND_U8, tkp_log_softmax_8(TKP_KIND_U8, p, x, y))
TKP_BY_ROW(tkp_l2_normalize_f32, TKP_KIND_F32, TKP_KIND_F32,
           tkp_l2_real(p, (const float*)x, (float*)y))
TKP_BY_ROW(tkp_l2_normalize_s8, TKP_KIND_S8, TKP_KIND_S8, tkp_l2_8(TKP_KIND_S8, p, x, y))
TKP_BY_ROW(tkp_l2_normalize_u8, TKP_KIND_U8, TKP_KIND_U8, tkp_l2_8(TKP_KIND_U8, p, x, y))
