/* Hybrid layers have float32 features and int8 or int4 weights. Each quantises its input to 8 bits
 * by that input's own range, sums the products in 32 bits, and scales the sums back. They round as
 * LiteRT does, and in its order, since the next layer's quantisation can magnify a last place. */
#ifndef TKP_HYBRID_H
#define TKP_HYBRID_H

#include "../layers/tkp_layers.h"
#include "../layers/tkp_recurrent.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tkp_hybrid_weighting {
  int32_t bias_input;     /* This is its index among the inputs, or 0 if there is none. */
  int32_t is_asymmetric;  /* With 1 the quantised input has a zero point. */
  int32_t is_packed;      /* With 1 the weights are int4. */
  int32_t per_channel;    /* With 1 each channel has a scale; with 0 all share one. */
  int32_t scales_in_turn; /* With 1 a sum is multiplied by each scale, and not by their product. */
  float real_least;
  float real_most;
  const float* scales;
} tkp_hybrid_weighting;

/* Each image of the batch has its own range. */
typedef struct tkp_hybrid_conv_params {
  tkp_window window;
  tkp_hybrid_weighting weighting;
  int32_t group_inputs;
  int32_t group_outputs;
} tkp_hybrid_conv_params;

TKP_API int tkp_hybrid_conv(const tkp_hybrid_conv_params* p, const tkp_call* call);
TKP_API int tkp_hybrid_depthwise(const tkp_hybrid_conv_params* p, const tkp_call* call);
TKP_API int tkp_hybrid_transpose_conv(const tkp_hybrid_conv_params* p, const tkp_call* call);

/* Each row of `depth` inputs has its own range, here and below. */
typedef struct tkp_hybrid_dense_params {
  tkp_hybrid_weighting weighting;
  int32_t batches;
  int32_t depth;
  int32_t units;
} tkp_hybrid_dense_params;

TKP_API int tkp_hybrid_dense(const tkp_hybrid_dense_params* p, const tkp_call* call);

typedef struct tkp_hybrid_matmul_params {
  tkp_hybrid_weighting weighting;
  int32_t batches[TKP_MATMUL_BATCH_AXES];
  int32_t rows;
  int32_t columns;
  int32_t depth;
  tkp_matmul_operand left;
  tkp_matmul_operand right;
} tkp_hybrid_matmul_params;

TKP_API int tkp_hybrid_matmul(const tkp_hybrid_matmul_params* p, const tkp_call* call);

typedef struct tkp_hybrid_svdf_params {
  int32_t batches;
  int32_t depth;
  int32_t units;
  int32_t rank;
  int32_t memory;
  float real_least;
  float real_most;
  int32_t is_asymmetric;
  float feature_scale;
  float time_scale;
} tkp_hybrid_svdf_params;

TKP_API int tkp_hybrid_svdf(const tkp_hybrid_svdf_params* p, const tkp_call* call);

typedef struct tkp_hybrid_lstm_params {
  int32_t batches;
  int32_t steps;
  int32_t depth;
  int32_t units;
  int32_t time_major;
  float real_cell_limit;
  int32_t is_asymmetric;
  const float* scales; /* There is one for each matrix, in the order of the inputs. */
} tkp_hybrid_lstm_params;

/* It needs `depth` bytes of scratch. */
TKP_API int tkp_hybrid_lstm(const tkp_hybrid_lstm_params* p, const tkp_call* call);

/* These two turn stored integers into floats. The integers are `lines` runs of `length`, and line i
 * has scale and zero point i modulo `scale_count`. */
typedef struct tkp_decode_params {
  int32_t is_packed;
  int32_t is_unsigned;
  int32_t lines;
  int32_t length;
  int32_t lookups; /* An embedding's input 0 has so many indices. */
  int32_t scale_count;
  const float* scales;
  const int32_t* zero_points; /* It is NULL if all are 0. */
} tkp_decode_params;

TKP_API int tkp_decode_all(const tkp_decode_params* p, const tkp_call* call);
TKP_API int tkp_decode_embedding(const tkp_decode_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
