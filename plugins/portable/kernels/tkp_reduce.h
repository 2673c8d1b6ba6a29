/* Pools and reductions. */
#ifndef TKP_REDUCE_H
#define TKP_REDUCE_H

#include "tkp_window.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How a result is finished. Sums and products of 8 and 16 bits are offset and rescaled; all but
 * results of 32 and 64-bit integers are clamped. */
typedef struct tkp_reduce_output {
  int32_t input_offset;
  int32_t multiplier;
  int32_t shift;
  int32_t output_offset;
  int32_t least;
  int32_t most;
  float real_least; /* both 0: no clamp */
  float real_most;
} tkp_reduce_output;

typedef struct tkp_pool_params {
  tkp_window window;
  tkp_reduce_output output;
} tkp_pool_params;

TKP_API int tkp_average_pool_f32(const tkp_pool_params* p, const tkp_call* call);
TKP_API int tkp_average_pool_s8(const tkp_pool_params* p, const tkp_call* call);
TKP_API int tkp_average_pool_u8(const tkp_pool_params* p, const tkp_call* call);
TKP_API int tkp_average_pool_s16(const tkp_pool_params* p, const tkp_call* call);
TKP_API int tkp_max_pool_f32(const tkp_pool_params* p, const tkp_call* call);
TKP_API int tkp_max_pool_s8(const tkp_pool_params* p, const tkp_call* call);
TKP_API int tkp_max_pool_u8(const tkp_pool_params* p, const tkp_call* call);
TKP_API int tkp_max_pool_s16(const tkp_pool_params* p, const tkp_call* call);
TKP_API int tkp_l2_pool_f32(const tkp_pool_params* p, const tkp_call* call);

enum { TKP_REDUCE_AXES = 3 };

/* Neighbouring axes of the input, merged. Unused ones come first and have an extent of 1. */
typedef struct tkp_reduce_axes {
  int32_t extents[TKP_REDUCE_AXES];
  int32_t steps[TKP_REDUCE_AXES]; /* in elements */
} tkp_reduce_axes;

typedef struct tkp_reduce_params {
  tkp_reduce_axes kept;
  tkp_reduce_axes reduced;
  int32_t row_pixels; /* for calls that take a range of rows, which reduce height and width */
  tkp_reduce_output output;
} tkp_reduce_params;

TKP_API int tkp_reduce_sum_f32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_sum_s8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_sum_u8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_sum_s16(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_sum_s32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_sum_s64(const tkp_reduce_params* p, const tkp_call* call);

/* These divide as a pool does. A quantised MEAN is a sum with a smaller multiplier. */
TKP_API int tkp_reduce_average_f32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_average_s8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_average_u8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_average_s16(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_average_s32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_average_s64(const tkp_reduce_params* p, const tkp_call* call);

TKP_API int tkp_reduce_max_f32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_max_s8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_max_u8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_max_s16(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_max_s32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_max_s64(const tkp_reduce_params* p, const tkp_call* call);

TKP_API int tkp_reduce_min_f32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_min_s8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_min_u8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_min_s16(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_min_s32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_min_s64(const tkp_reduce_params* p, const tkp_call* call);

TKP_API int tkp_reduce_product_f32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_product_s8(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_product_s16(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_product_s32(const tkp_reduce_params* p, const tkp_call* call);
TKP_API int tkp_reduce_product_s64(const tkp_reduce_params* p, const tkp_call* call);

typedef struct tkp_arg_params {
  int32_t outer;
  int32_t extent;
  int32_t inner;
  int32_t finds_least;
  int32_t wide_output; /* int64, not int32 */
} tkp_arg_params;

/* The first position of the largest or least value. */
TKP_API int tkp_arg_f32(const tkp_arg_params* p, const tkp_call* call);
TKP_API int tkp_arg_s8(const tkp_arg_params* p, const tkp_call* call);
TKP_API int tkp_arg_u8(const tkp_arg_params* p, const tkp_call* call);
TKP_API int tkp_arg_s16(const tkp_arg_params* p, const tkp_call* call);
TKP_API int tkp_arg_s32(const tkp_arg_params* p, const tkp_call* call);
TKP_API int tkp_arg_s64(const tkp_arg_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
