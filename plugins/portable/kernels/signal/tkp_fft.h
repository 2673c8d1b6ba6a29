/* The FFT of real samples and its inverse. They work in their output, and need no scratch. */
#ifndef TKP_FFT_H
#define TKP_FFT_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TKP_FFT_MOST_STAGES = 10 };

/* Each pair of samples is one point of a complex FFT. A spectrum has one bin more than there are
 * points. Integers are divided by the number of samples, in both directions. */
typedef struct tkp_fft_params {
  int32_t frames;
  int32_t given; /* A frame has so many samples, and zeros stand for the rest. */
  int32_t is_inverse;
  int32_t stages;
  /* Stage i joins transforms of spans[i + 1] points into ones of spans[i], and runs after stage
   * i + 1. So the first span is all the points, and the last is 1. Zeros follow. */
  int32_t spans[TKP_FFT_MOST_STAGES + 2];
  /* One table is set. It holds turns by 0, 1, 2... points, and from `first_split` on those that
   * tell the even samples' spectrum from the odd ones'. Each is a cosine and a sine. */
  int32_t first_split;
  const int16_t* turns_s16;
  const int32_t* turns_s32;
  const float* turns_f32;
} tkp_fft_params;

/* These are for a power of two. */
TKP_API int tkp_rfft_s16(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_rfft_s32(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_rfft_f32(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_irfft_s16(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_irfft_s32(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_irfft_f32(const tkp_fft_params* p, const tkp_call* call);

/* These also have the code for factors of 3 and 5. */
TKP_API int tkp_rfft_mixed_s16(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_rfft_mixed_s32(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_rfft_mixed_f32(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_irfft_mixed_s16(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_irfft_mixed_s32(const tkp_fft_params* p, const tkp_call* call);
TKP_API int tkp_irfft_mixed_f32(const tkp_fft_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
