#include "tkp_counts.h"

#include <math.h>
#include <string.h>

#include "tkp_values.h"

/* It adds step by step, as LiteRT does. */
int tkp_range_f32(const tkp_range_params* p, const tkp_call* call) {
  float value = *(const float*)call->inputs[0].data;
  const float delta = *(const float*)call->inputs[2].data;
  const float steps = (*(const float*)call->inputs[1].data - value) / delta;
  if (!(steps >= 0 && steps < 2147483648.0f)) return 1;
  const int32_t count = (int32_t)ceilf(steps);
  if (count > p->room) return 1;
  for (int32_t i = 0; i < count; ++i, value += delta) ((float*)call->outputs[0].data)[i] = value;
  return tkp_close_room(call, p->count_output, count, p->room, 4);
}

int tkp_range_integers(const tkp_range_params* p, const tkp_call* call) {
  const int64_t start = tkp_integer_at(p->kind, call->inputs[0].data, 0);
  const int64_t limit = tkp_integer_at(p->kind, call->inputs[1].data, 0);
  const int64_t delta = tkp_integer_at(p->kind, call->inputs[2].data, 0);
  if (delta == 0 || (delta > 0 ? start > limit : start < limit)) return 1;
  /* Unsigned, since the distance may not fit the type. */
  const uint64_t step = delta > 0 ? (uint64_t)delta : 0 - (uint64_t)delta;
  uint64_t value = (uint64_t)start;
  uint64_t left = delta > 0 ? (uint64_t)limit - value : value - (uint64_t)limit;
  int32_t count = 0;
  for (; left != 0; left -= left < step ? left : step, value += (uint64_t)delta) {
    if (count == p->room) return 1;
    tkp_put_integer(p->kind, call->outputs[0].data, count++, (int64_t)value);
  }
  return tkp_close_room(call, p->count_output, count, p->room,
                        (int32_t)tkp_kind_bytes((tkp_kind)p->kind));
}

int tkp_take_count(const tkp_count_params* p, const tkp_call* call) {
  int64_t count = tkp_integer_at(p->kind, call->inputs[0].data, 0);
  if (p->is_end) {
    count += count < 0 ? p->room : -p->first;
    count = count < 0 ? 0 : count > p->room ? p->room : count;
  }
  if (p->may_be_all && count == -1) count = p->room;
  if (count < 0 || count > p->room) return 1;
  *(int32_t*)call->outputs[0].data = (int32_t)count;
  return 0;
}

int tkp_fill_room(const tkp_room_params* p, const tkp_call* call) {
  const size_t bytes = tkp_kind_bytes((tkp_kind)p->kind);
  const int32_t count = p->has_count ? *(const int32_t*)call->inputs[2].data : p->room;
  if (count < 0 || count > p->room) return 1;
  const int32_t used = count * p->inner, all = p->room * p->inner;
  const char* in = (const char*)call->inputs[0].data;
  char* out = (char*)call->outputs[0].data;
  for (int32_t n = 0; n < p->outer; ++n, in += (size_t)all * bytes, out += (size_t)all * bytes) {
    for (int32_t i = 0; p->has_limit && i < used; ++i) {
      if (tkp_integer_at(p->kind, in, i) >= *(const int32_t*)call->inputs[3].data) return 1;
    }
    if (out != in) memcpy(out, in, (size_t)used * bytes);
    for (int32_t i = used; i < all; ++i)
      memcpy(out + (size_t)i * bytes, call->inputs[1].data, bytes);
  }
  return 0;
}
