/* Kernels that rescale floats: to a grid, by their neighbours, or by their channel. */
#ifndef TKP_RESCALE_H
#define TKP_RESCALE_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The output may be the input. */
typedef struct tkp_grid_params {
  int32_t elements;
  float least, most;
  float step, inverse_step;
} tkp_grid_params;

TKP_API int tkp_fake_quant(const tkp_grid_params* p, const tkp_call* call);

typedef struct tkp_response_params {
  int32_t pixels, channels;
  int32_t radius; /* at most `channels` */
  float bias, alpha, beta;
} tkp_response_params;

TKP_API int tkp_response_norm(const tkp_response_params* p, const tkp_call* call);

/* An instance is `size` values of one channel. The output may be the input. */
typedef struct tkp_instance_params {
  int32_t batches, channels, size;
  int32_t channel_stride, value_stride;
  int32_t gamma_step, beta_step; /* 0 if one value serves all channels, else 1 */
  float epsilon;
  float least, most;
} tkp_instance_params;

TKP_API int tkp_instance_norm(const tkp_instance_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
