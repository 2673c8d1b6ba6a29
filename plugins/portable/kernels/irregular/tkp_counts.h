/* Kernels for tensors of which a run uses only the first entries. A kind is a tkp_kind. */
#ifndef TKP_COUNTS_H
#define TKP_COUNTS_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* tkp_close_room explains `count_output`. */
typedef struct tkp_range_params {
  int32_t kind;
  int32_t room, count_output;
} tkp_range_params;

TKP_API int tkp_range_f32(const tkp_range_params* p, const tkp_call* call);
TKP_API int tkp_range_integers(const tkp_range_params* p, const tkp_call* call);

/* Makes a count of an operand that is a size, or the end of a slice. */
typedef struct tkp_count_params {
  int32_t kind;
  int32_t room;
  int32_t may_be_all; /* -1 stands for the whole room. */
  int32_t is_end;     /* It is clamped, and counts from the room's end if negative. */
  int32_t first;      /* where the slice starts */
} tkp_count_params;

TKP_API int tkp_take_count(const tkp_count_params* p, const tkp_call* call);

/* Input 0 is `outer` x `room` x `inner` elements, and input 2, if present, counts the used entries
 * of `room`. The others become input 1. With an input 3, a used element must be less than that.
 * The output may be the input. */
typedef struct tkp_room_params {
  int32_t kind;
  int32_t outer, room, inner;
  int32_t has_count, has_limit;
} tkp_room_params;

TKP_API int tkp_fill_room(const tkp_room_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
