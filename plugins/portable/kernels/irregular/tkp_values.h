/* Access to elements whose tkp_kind is a parameter, so that one kernel serves every type. */
#ifndef TKP_VALUES_H
#define TKP_VALUES_H

#include "../tkp_kind.h"

TKP_API int64_t tkp_integer_at(int32_t kind, const void* data, int32_t index);
TKP_API void tkp_put_integer(int32_t kind, void* data, int32_t index, int64_t value);

/* Returns an integer that compares as the element does. Both zeros give 0, and every NaN gives one
 * value below all numbers. */
TKP_API int64_t tkp_order_at(int32_t kind, const void* data, int32_t index);

/* Ends a kernel that has written `count` entries of output 0, which has room for `room`. It zeroes
 * the rest, and stores the count in output `count_output`. If that is 0, nobody would learn the
 * count, so it fails unless the room is full. */
TKP_API int tkp_close_room(const tkp_call* call, int32_t count_output, int32_t count, int32_t room,
                           int32_t entry_bytes);

#endif
