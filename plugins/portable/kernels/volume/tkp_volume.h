/* These are float32 convolutions along three axes: depth, rows and columns. */
#ifndef TKP_VOLUME_H
#define TKP_VOLUME_H

#include "../tkp_window.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tkp_volume_params {
  tkp_window window;
  tkp_window_axis planes;
  int32_t bias_input; /* This is its index among the inputs, or 0 if there is none. */
  float real_least;
  float real_most;
} tkp_volume_params;

/* Each tap's weights are input channels x output channels. */
TKP_API int tkp_conv_3d_f32(const tkp_volume_params* p, const tkp_call* call);
/* Each tap's weights are output channels x input channels, and the features are input 2. */
TKP_API int tkp_transpose_conv_3d_f32(const tkp_volume_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
