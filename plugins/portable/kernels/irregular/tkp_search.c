#include "tkp_search.h"

#include <string.h>

#include "tkp_values.h"

int tkp_where(const tkp_where_params* p, const tkp_call* call) {
  int64_t* out = (int64_t*)call->outputs[0].data;
  int32_t count = 0;
  for (int32_t i = 0; i < p->elements; ++i) {
    if (tkp_order_at(p->kind, call->inputs[0].data, i) == 0) continue;
    if (count++ == p->room) return 1;
    for (int32_t axis = 0, rest = i; axis < p->rank; rest %= p->strides[axis++])
      *out++ = rest / p->strides[axis];
  }
  return tkp_close_room(call, p->count_output, count, p->room, p->rank * 8);
}

int tkp_unique(const tkp_unique_params* p, const tkp_call* call) {
  const char* in = (const char*)call->inputs[0].data;
  char* out = (char*)call->outputs[0].data;
  const size_t bytes = tkp_kind_bytes((tkp_kind)p->kind);
  const uint32_t mask = ((uint32_t)1 << p->slot_bits) - 1;
  int32_t* slots = (int32_t*)call->scratch[0]; /* Each is 0, or 1 more than a place in `out`. */
  int32_t count = 0;
  memset(slots, 0, (mask + 1) * sizeof *slots);
  for (int32_t i = 0; i < p->elements; ++i) {
    const int64_t key = tkp_order_at(p->kind, in, i);
    const uint32_t folded = (uint32_t)key + 31 * (uint32_t)((uint64_t)key >> 32);
    uint32_t slot = folded * 2654435769u >> (32 - p->slot_bits);
    while (slots[slot] != 0 && tkp_order_at(p->kind, out, slots[slot] - 1) != key)
      slot = (slot + 1) & mask;
    if (slots[slot] == 0) {
      if (count == p->room) return 1;
      memcpy(out + (size_t)count * bytes, in + (size_t)i * bytes, bytes);
      slots[slot] = ++count;
    }
    tkp_put_integer(p->index_kind, call->outputs[1].data, i, slots[slot] - 1);
  }
  return tkp_close_room(call, p->count_output, count, p->room, (int32_t)bytes);
}

TKP_APART int tkp_ranks_after(const tkp_top_params* p, const void* row, int32_t a, int32_t b) {
  const int64_t first = tkp_order_at(p->kind, row, a), second = tkp_order_at(p->kind, row, b);
  return first != second ? first < second : a > b;
}

/* The heap holds indices into the row, with the one that ranks last on top. This puts `index` into
 * the hole at `at`, or below it. */
TKP_APART void tkp_sink_index(const tkp_top_params* p, const void* row, void* heap, int32_t size,
                              int32_t at, int32_t index) {
  while (at < size / 2) {
    int32_t child = 2 * at + 1;
    int32_t last = (int32_t)tkp_integer_at(p->index_kind, heap, child);
    if (child + 1 < size) {
      const int32_t other = (int32_t)tkp_integer_at(p->index_kind, heap, child + 1);
      if (tkp_ranks_after(p, row, other, last)) {
        last = other;
        ++child;
      }
    }
    if (tkp_ranks_after(p, row, index, last)) break;
    tkp_put_integer(p->index_kind, heap, at, last);
    at = child;
  }
  tkp_put_integer(p->index_kind, heap, at, index);
}

/* The output of indices serves as the heap. */
int tkp_top_k(const tkp_top_params* p, const tkp_call* call) {
  const size_t bytes = tkp_kind_bytes((tkp_kind)p->kind), k = (size_t)p->k;
  const char* row = (const char*)call->inputs[0].data;
  char* values = (char*)call->outputs[0].data;
  char* heap = (char*)call->outputs[1].data;
  for (int32_t y = 0; y < p->rows; ++y) {
    for (int32_t i = p->k; i-- > 0;) tkp_sink_index(p, row, heap, p->k, i, i);
    for (int32_t i = p->k; i < p->row_size; ++i) {
      if (tkp_ranks_after(p, row, (int32_t)tkp_integer_at(p->index_kind, heap, 0), i))
        tkp_sink_index(p, row, heap, p->k, 0, i);
    }
    for (int32_t size = p->k; size-- > 0;) {
      const int64_t last = tkp_integer_at(p->index_kind, heap, 0);
      tkp_sink_index(p, row, heap, size, 0, (int32_t)tkp_integer_at(p->index_kind, heap, size));
      tkp_put_integer(p->index_kind, heap, size, last);
      memcpy(values + (size_t)size * bytes, row + (size_t)last * bytes, bytes);
    }
    row += (size_t)p->row_size * bytes;
    values += k * bytes;
    heap += k * tkp_kind_bytes((tkp_kind)p->index_kind);
  }
  return 0;
}
