/* These kernels of TFLM's Signal operators cut sound into frames, and join it again. */
#ifndef TKP_FRAMES_H
#define TKP_FRAMES_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Input 1 holds `size` weights, which repeat over the `count` samples. */
typedef struct tkp_taper_params {
  int32_t count;
  int32_t size;
  int32_t shift;
} tkp_taper_params;

TKP_API int tkp_taper(const tkp_taper_params* p, const tkp_call* call);

/* Input 1 is state, with `kept` samples for each stream. Input 2, where there is one, is an int32
 * of state. Both start as zeros, and no value in them leads out of bounds. Output 1, where there is
 * one, says whether all the frames of output 0 are complete. The others are zeros. */
typedef struct tkp_frames_params {
  int32_t streams;
  int32_t frames; /* in one run of a stream */
  int32_t size;
  int32_t step;
  int32_t kept;
  int32_t first_gap; /* So many frames after a reset are incomplete. */
  int32_t later_gap; /* The stacker has so many between two complete ones. */
} tkp_frames_params;

TKP_API int tkp_framer(const tkp_frames_params* p, const tkp_call* call);
/* It takes one step in a run. The first also stands for those before it. */
TKP_API int tkp_stacker(const tkp_frames_params* p, const tkp_call* call);
/* It takes one step in a run, and gives each sample `kept` samples later. */
TKP_API int tkp_delay(const tkp_frames_params* p, const tkp_call* call);
TKP_API int tkp_overlap_add_s16(const tkp_frames_params* p, const tkp_call* call);
TKP_API int tkp_overlap_add_f32(const tkp_frames_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
