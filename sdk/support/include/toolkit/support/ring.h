/* A buffer may hold only a few rows of a tensor. Kernels and emitted C find a row in it with these
 * functions alone. */
#ifndef TK_RING_H
#define TK_RING_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __GNUC__
#define TK_RING_INLINE static inline __attribute__((always_inline, unused))
#define TK_RING_FUNCTION static __attribute__((unused))
#else
#define TK_RING_INLINE static inline
#define TK_RING_FUNCTION static inline
#endif

/* Returns the place of `row` in a buffer that starts with `first_row`. Rows wrap round after
 * `ring_rows`, unless that is 0. */
TK_RING_INLINE int32_t tk_ring_slot(int32_t row, int32_t first_row, int32_t ring_rows) {
  int32_t slot = row - first_row;
  if (ring_rows != 0) slot %= ring_rows;
  return slot;
}

/* Moves an offset on without a division. Both it and `step` must be within `ring_bytes`. */
TK_RING_INLINE size_t tk_ring_advance(size_t offset, size_t step, size_t ring_bytes) {
  offset += step;
  return offset >= ring_bytes ? offset - ring_bytes : offset;
}

/* Moves the last `kept` of the `done` rows that exist to the start of a buffer that does not wrap.
 * `top` is the row that lies there. It returns the row that lies there afterwards. */
TK_RING_FUNCTION int32_t tk_ring_slide(uint8_t* ring, size_t row_bytes, int32_t kept, int32_t top,
                                       int32_t done) {
  const int32_t next = done > kept ? done - kept : 0;
  if (next > top && kept > 0) {
    memmove(ring, ring + (size_t)tk_ring_slot(next, top, 0) * row_bytes, (size_t)kept * row_bytes);
  }
  return next;
}

/* Does the same, but the rows go to `store`, which may overlap the ring. They must be put back at
 * the ring's start before it is used again. */
TK_RING_FUNCTION int32_t tk_ring_save(uint8_t* store, const uint8_t* ring, size_t row_bytes,
                                      int32_t kept, int32_t top, int32_t done) {
  const int32_t next = done > kept ? done - kept : 0;
  memmove(store, ring + (size_t)tk_ring_slot(next, top, 0) * row_bytes, (size_t)kept * row_bytes);
  return next;
}

#endif
