/* Softmax and other scalings of each run of the last axis. The output may be the input. */
#ifndef TKP_NORMALIZE_H
#define TKP_NORMALIZE_H

#include "tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tkp_normalize_params {
  int32_t rows;
  int32_t row_size;
  float beta;
  int32_t input_offset;
  int32_t multiplier; /* for differences from the row's maximum */
  int32_t shift;
  /* 8 bits: exp() in Q0.31 of the differences 0, -1, -2 and so on. Lower ones count as 0. */
  const int32_t* exps;
  int32_t exp_count;
  /* 16 bits, for tkp_interpolate_s16: exp(x) over [-10, 0], and 1 / (1 + x) over [0, 1]. */
  const int16_t* exp_samples;
  const int16_t* reciprocal_samples;
} tkp_normalize_params;

TKP_API int tkp_softmax_f32(const tkp_normalize_params* p, const tkp_call* call);
TKP_API int tkp_softmax_s8(const tkp_normalize_params* p, const tkp_call* call);
TKP_API int tkp_softmax_s8_to_s16(const tkp_normalize_params* p, const tkp_call* call);
TKP_API int tkp_softmax_u8(const tkp_normalize_params* p, const tkp_call* call);
TKP_API int tkp_softmax_s16(const tkp_normalize_params* p, const tkp_call* call);

TKP_API int tkp_log_softmax_f32(const tkp_normalize_params* p, const tkp_call* call);
TKP_API int tkp_log_softmax_s8(const tkp_normalize_params* p, const tkp_call* call);
TKP_API int tkp_log_softmax_u8(const tkp_normalize_params* p, const tkp_call* call);

TKP_API int tkp_l2_normalize_f32(const tkp_normalize_params* p, const tkp_call* call);
TKP_API int tkp_l2_normalize_s8(const tkp_normalize_params* p, const tkp_call* call);
TKP_API int tkp_l2_normalize_u8(const tkp_normalize_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
