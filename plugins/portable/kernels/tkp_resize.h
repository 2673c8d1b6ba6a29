/* Image resizing. Where each output row and column comes from is prepared ahead. */
#ifndef TKP_RESIZE_H
#define TKP_RESIZE_H

#include "tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each table has an entry for every output row, then one for every output column. */
typedef struct tkp_resize_params {
  int32_t batches;
  int32_t input_h, input_w;
  int32_t output_h, output_w;
  int32_t pixel_bytes;
  const int32_t* lower;
  const int32_t* upper;
  const float* weights;         /* of the upper neighbour, for float32 and uint8 */
  const int16_t* fixed_weights; /* the same in 1024ths, for int8 and int16 */
} tkp_resize_params;

TKP_API int tkp_resize_nearest(const tkp_resize_params* p, const tkp_call* call);
TKP_API int tkp_resize_bilinear_f32(const tkp_resize_params* p, const tkp_call* call);
TKP_API int tkp_resize_bilinear_u8(const tkp_resize_params* p, const tkp_call* call);
TKP_API int tkp_resize_bilinear_s8(const tkp_resize_params* p, const tkp_call* call);
TKP_API int tkp_resize_bilinear_s16(const tkp_resize_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
