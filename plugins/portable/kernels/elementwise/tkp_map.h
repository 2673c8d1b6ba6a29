/* These are elementwise kernels. Each writes in address order, after it has read that element's
 * inputs. */
#ifndef TKP_MAP_H
#define TKP_MAP_H

#include "../tkp_call.h"
#include "../tkp_math.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TKP_MAP_INPUTS 3

/* The output is `rows` rows. Nested loops cover a row, and the innermost is a run of elements. */
typedef struct tkp_walk {
  int32_t input_count;
  int32_t rows;
  int32_t output_row_bytes;
  int32_t row_bytes[TKP_MAP_INPUTS]; /* With 0, every row reads the same. */
  int32_t run;
  int32_t steps[TKP_MAP_INPUTS]; /* Within a run each is 1, or 0 to repeat an element. */
  int32_t rank;
  /* Each outer loop has its extent here, then each input's stride in bytes. */
  const int32_t* axes;
} tkp_walk;

/* This is an offset, and a factor as in tkp_math.h. */
typedef struct tkp_scaling {
  int32_t offset, multiplier, shift;
} tkp_scaling;

/* These are the types of a conversion. */
enum {
  TKP_AS_F32,
  TKP_AS_BOOL,
  TKP_AS_S8,
  TKP_AS_U8,
  TKP_AS_S16,
  TKP_AS_S32,
  TKP_AS_U32,
  TKP_AS_S64
};

/* These are the outcomes of a comparison, as bits. */
enum { TKP_LESS = 1, TKP_EQUAL = 2, TKP_GREATER = 4, TKP_UNORDERED = 8 };

typedef struct tkp_map_params {
  tkp_walk walk;
  tkp_scaling first, second, output;
  int32_t left_shift;
  int32_t least, most;
  float real_least, real_most;
  float real_factor; /* It is a scale, or the slope below 0. */
  int32_t from, to;
  int32_t outcomes; /* A comparison is true for these. */
  const uint8_t* table;
} tkp_map_params;

typedef int tkp_map_kernel(const tkp_map_params* p, const tkp_call* call);
typedef int tkp_map_run(const tkp_map_params* p, const char* const* inputs, char* output);

TKP_API int tkp_map(const tkp_map_params* p, const tkp_call* call, tkp_map_run* run);

/* It adds the output's offset to x times its factor, and clamps. */
TKP_INLINE int32_t tkp_map_output(const tkp_map_params* p, int32_t x) {
  x = tkp_rescale(x, p->output.multiplier, p->output.shift);
  return tkp_clamp(tkp_wrapping_add(x, p->output.offset), p->least, p->most);
}

TKP_INLINE int32_t tkp_requantized(const tkp_map_params* p, int32_t x) {
  return tkp_map_output(p, tkp_wrapping_add(x, p->first.offset));
}

TKP_INLINE int32_t tkp_magnitude(const tkp_map_params* p, int32_t x) {
  x += p->first.offset;
  return tkp_map_output(p, x < 0 ? -x : x);
}

/* `second` is the factor below 0, and its sign is that of `real_factor`. */
TKP_INLINE int32_t tkp_leaked(const tkp_map_params* p, int32_t x) {
  x += p->first.offset;
  if (x >= 0) return tkp_map_output(p, x);
  x = tkp_rescale(x, p->second.multiplier, p->second.shift);
  return tkp_clamp(tkp_wrapping_add(p->real_factor < 0 ? -x : x, p->output.offset), p->least,
                   p->most);
}

TKP_API tkp_map_kernel tkp_abs_f32, tkp_ceil_f32, tkp_cos_f32, tkp_elu_f32, tkp_exp_f32,
    tkp_floor_f32, tkp_gelu_f32, tkp_gelu_tanh_f32, tkp_hard_swish_f32, tkp_leaky_relu_f32,
    tkp_log_f32, tkp_logistic_f32, tkp_neg_f32, tkp_relu_f32, tkp_round_f32, tkp_rsqrt_f32,
    tkp_sign_f32, tkp_sin_f32, tkp_sqrt_f32, tkp_square_f32, tkp_tanh_f32;
TKP_API tkp_map_kernel tkp_lookup, tkp_logical_not, tkp_abs_s16, tkp_leaky_relu_s16, tkp_relu_s16,
    tkp_logistic_s16, tkp_tanh_s16, tkp_curve_s16, tkp_sqrt_s16, tkp_abs_s32, tkp_neg_s32;
TKP_API tkp_map_kernel tkp_quantize_s8, tkp_quantize_u8, tkp_quantize_s16, tkp_requantize,
    tkp_dequantize_s8, tkp_dequantize_u8, tkp_dequantize_s16, tkp_dequantize_f16, tkp_cast;

TKP_API tkp_map_kernel tkp_add_f32, tkp_add_s8, tkp_add_u8, tkp_add_s16, tkp_add_s32, tkp_add_s64;
TKP_API tkp_map_kernel tkp_sub_f32, tkp_sub_s8, tkp_sub_u8, tkp_sub_s16, tkp_sub_s32, tkp_sub_s64;
TKP_API tkp_map_kernel tkp_mul_f32, tkp_mul_s8, tkp_mul_u8, tkp_mul_s16, tkp_mul_s32, tkp_mul_s64;
TKP_API tkp_map_kernel tkp_max_f32, tkp_max_s8, tkp_max_u8, tkp_max_s16, tkp_max_s32, tkp_max_s64;
TKP_API tkp_map_kernel tkp_min_f32, tkp_min_s8, tkp_min_u8, tkp_min_s16, tkp_min_s32, tkp_min_s64;
TKP_API tkp_map_kernel tkp_compare_f32, tkp_compare_s8, tkp_compare_u8, tkp_compare_s16,
    tkp_compare_s32, tkp_compare_s64, tkp_compare_bool;
TKP_API tkp_map_kernel tkp_div_f32, tkp_div_s8, tkp_div_u8, tkp_div_s16, tkp_div_s32;
TKP_API tkp_map_kernel tkp_prelu_f32, tkp_prelu_s8, tkp_prelu_u8, tkp_prelu_s16;
TKP_API tkp_map_kernel tkp_squared_difference_f32, tkp_squared_difference_s8,
    tkp_squared_difference_s16, tkp_squared_difference_s32;
TKP_API tkp_map_kernel tkp_floor_div_f32, tkp_floor_div_s32, tkp_floor_mod_f32, tkp_floor_mod_s32,
    tkp_pow_f32, tkp_logical_and, tkp_logical_or;
TKP_API tkp_map_kernel tkp_select_8, tkp_select_16, tkp_select_32, tkp_select_64;

/* ADD_N has any number of inputs, each of `rows` runs. CUMSUM adds along the middle
 * axis of rows x depth x run. */
typedef struct tkp_sum_params {
  int32_t input_count;
  int32_t rows, depth, run;
  int32_t exclusive, reverse;
  int32_t input_offset;
  tkp_scaling output;
} tkp_sum_params;

typedef int tkp_sum_kernel(const tkp_sum_params* p, const tkp_call* call);

TKP_API tkp_sum_kernel tkp_add_n_f32, tkp_add_n_s8, tkp_add_n_s32, tkp_cumsum_f32, tkp_cumsum_s8,
    tkp_cumsum_s32;

/* It defines a kernel from the body of its run. The parameters are copied, or every store of a byte
 * would make the compiler load them again. */
#define TKP_MAP(name, body)                                                                  \
  static int name##_run(const tkp_map_params* params, const char* const* in, char* output) { \
    const tkp_map_params copy = *params, *const p = &copy;                                   \
    const ptrdiff_t count = p->walk.run;                                                     \
    body return 0;                                                                           \
  }                                                                                          \
  int name(const tkp_map_params* p, const tkp_call* call) { return tkp_map(p, call, name##_run); }

#ifdef __cplusplus
}
#endif

#endif
