/* These layers sum products with weights. Kernels named s16_wide sum in 64 bits, and take a bias of
 * 64 bits; other integer ones use 32. Unusual types end a name: "by" gives that of the weights, and
 * "plus" that of the bias. */
#ifndef TKP_LAYERS_H
#define TKP_LAYERS_H

#include "../tkp_window.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It says how products are formed, and how their sum becomes an output. */
typedef struct tkp_weighting {
  int32_t bias_input; /* This is its index among the inputs, or 0 if there is none to read. */
  int32_t input_offset;
  int32_t filter_offset;
  int32_t output_offset;
  int32_t least;
  int32_t most;
  float real_least;
  float real_most;
  /* With 1 each channel has a multiplier and a shift; with 0 all share one. */
  int32_t per_channel;
  const int32_t* multipliers;
  const int8_t* shifts;
  /* It is optional. For int8 it stands for the bias and the input offset where no padding is
   * read. */
  const int32_t* folded_bias;
} tkp_weighting;

typedef struct tkp_conv_params {
  tkp_window window;
  tkp_weighting weighting;
  int32_t group_inputs; /* Each group has this many channels. */
  int32_t group_outputs;
} tkp_conv_params;

TKP_API int tkp_conv_f32(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_conv_s8(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_conv_u8(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_conv_s16(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_conv_s16_wide(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_conv_s8_by_s4(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_conv_s16_by_s4(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_conv_s16_wide_by_s4(const tkp_conv_params* p, const tkp_call* call);

TKP_API int tkp_depthwise_f32(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_depthwise_s8(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_depthwise_u8(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_depthwise_s16(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_depthwise_s16_wide(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_depthwise_s8_by_s4(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_depthwise_s16_by_s4(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_depthwise_s16_wide_by_s4(const tkp_conv_params* p, const tkp_call* call);

/* Here tap k of input i adds to output i x stride - padding + k. */
TKP_API int tkp_transpose_conv_f32(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_transpose_conv_s8(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_transpose_conv_u8(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_transpose_conv_s16(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_transpose_conv_s16_wide(const tkp_conv_params* p, const tkp_call* call);
TKP_API int tkp_transpose_conv_s16_wide_plus_s16(const tkp_conv_params* p, const tkp_call* call);

typedef struct tkp_dense_params {
  tkp_weighting weighting;
  int32_t batches;
  int32_t depth;
  int32_t units;
  int32_t row_size; /* An input row has this many elements, in calls that take a range. */
} tkp_dense_params;

TKP_API int tkp_dense_f32(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_s8(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_u8(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_s16(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_s16_wide(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_s8_by_s4(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_s16_by_s4(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_s16_wide_by_s4(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_s16_wide_by_s16(const tkp_dense_params* p, const tkp_call* call);
TKP_API int tkp_dense_s16_wide_by_s16_plus_s32(const tkp_dense_params* p, const tkp_call* call);

enum { TKP_MATMUL_BATCH_AXES = 3 };

/* Steps are in elements. */
typedef struct tkp_matmul_operand {
  int32_t batch_steps[TKP_MATMUL_BATCH_AXES]; /* A step is 0 on a broadcast axis. */
  int32_t line_step; /* It leads to the next row or column of the result. */
  int32_t depth_step;
} tkp_matmul_operand;

typedef struct tkp_matmul_params {
  tkp_weighting weighting;
  int32_t batches[TKP_MATMUL_BATCH_AXES];
  int32_t rows;
  int32_t columns;
  int32_t depth;
  tkp_matmul_operand left;
  tkp_matmul_operand right;
} tkp_matmul_params;

TKP_API int tkp_matmul_f32(const tkp_matmul_params* p, const tkp_call* call);
TKP_API int tkp_matmul_s8(const tkp_matmul_params* p, const tkp_call* call);
TKP_API int tkp_matmul_u8(const tkp_matmul_params* p, const tkp_call* call);
TKP_API int tkp_matmul_s16_wide(const tkp_matmul_params* p, const tkp_call* call);
TKP_API int tkp_matmul_s16_wide_by_s8(const tkp_matmul_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
