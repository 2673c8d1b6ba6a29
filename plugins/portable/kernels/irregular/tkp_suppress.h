/* NON_MAX_SUPPRESSION_V4 and V5. */
#ifndef TKP_SUPPRESS_H
#define TKP_SUPPRESS_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The scratch has an int32 for each box. If `may_decay`, another int32 and a float follow for each,
 * and input 5 is the sigma of soft suppression. */
typedef struct tkp_suppress_params {
  int32_t boxes;
  int32_t room;
  int32_t has_scores; /* They are output 1, before the number of chosen boxes. */
  int32_t may_decay;
} tkp_suppress_params;

TKP_API int tkp_suppress(const tkp_suppress_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
