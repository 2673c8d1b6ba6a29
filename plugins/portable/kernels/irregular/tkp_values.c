#include "tkp_values.h"

#include <string.h>

int64_t tkp_integer_at(int32_t kind, const void* data, int32_t index) {
  if (kind == TKP_KIND_S64) return ((const int64_t*)data)[index];
  return tkp_get((tkp_kind)kind, data, index);
}

void tkp_put_integer(int32_t kind, void* data, int32_t index, int64_t value) {
  if (kind == TKP_KIND_S64) {
    ((int64_t*)data)[index] = value;
  } else {
    tkp_put((tkp_kind)kind, data, index, (int32_t)value);
  }
}

int64_t tkp_order_at(int32_t kind, const void* data, int32_t index) {
  if (kind != TKP_KIND_F32) return tkp_integer_at(kind, data, index);
  int32_t bits;
  memcpy(&bits, (const float*)data + index, sizeof bits);
  const int32_t magnitude = bits & INT32_MAX;
  if (magnitude > 0x7F800000) return INT32_MIN;
  return bits < 0 ? -magnitude : magnitude;
}

int tkp_close_room(const tkp_call* call, int32_t count_output, int32_t count, int32_t room,
                   int32_t entry_bytes) {
  if (count_output == 0) return count != room;
  const size_t entry = (size_t)entry_bytes, unused = (size_t)(room - count) * entry;
  if (unused != 0) memset((char*)call->outputs[0].data + (size_t)count * entry, 0, unused);
  *(int32_t*)call->outputs[count_output].data = count;
  return 0;
}
