/* This loop takes the average of each channel in a window. It multiplies by a little over the
 * reciprocal, which rounds halves away from zero. That is exact while the largest element times the
 * square of the window's size is below 2^30. */
#ifndef TKP_MATH_H
#include "plugins/portable/kernels/tkp_math.h"
#endif
#include "plugins/tuned/reductions/kernels/tkt_pool.h"
#include "plugins/tuned/reductions/kernels/tkt_sums.h"

TKT_INLINE int32_t tkt_share(const tkt_area* area, int32_t sum, int32_t reciprocal) {
  return tkp_clamp(tkp_multiply_q31(sum, reciprocal), area->least, area->most);
}

#ifdef TKT_ON_HELIUM

/* clang-format off */
#define TKT_SHARE_EIGHT(type)                                          \
  __asm__ volatile("vldrw.32 q0, [%[sums]]\n"                          \
                   "vqrdmulh.s32 q0, q0, %[reciprocal]\n"              \
                   "vldrw.32 q1, [%[sums], #16]\n"                     \
                   "vdup.32 q2, %[least]\n"                            \
                   "vqrdmulh.s32 q1, q1, %[reciprocal]\n"              \
                   "vdup.32 q3, %[most]\n"                             \
                   "vmax.s32 q0, q0, q2\n"                             \
                   "vmin.s32 q0, q0, q3\n"                             \
                   TKT_STORE_##type "q0, [%[y]], " TKT_FOUR_##type     \
                   "vmax.s32 q1, q1, q2\n"                             \
                   "vmin.s32 q1, q1, q3\n"                             \
                   TKT_STORE_##type "q1, [%[y]]"                       \
                   : [y] "+&l"(y)                                      \
                   : [sums] "r"(sums), [reciprocal] "r"(reciprocal),   \
                     [least] "r"(area->least), [most] "r"(area->most)  \
                   : "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "memory")
/* clang-format on */

TKT_INLINE void tkt_share_eight(int type, const tkt_area* area, const int32_t* sums,
                                int32_t reciprocal, char* y) {
  /* NOLINTNEXTLINE(bugprone-branch-clone) */
  if (type == TKT_INT16) {
    TKT_SHARE_EIGHT(2);
  } else {
    TKT_SHARE_EIGHT(0);
  }
}

#else

TKT_INLINE void tkt_share_eight(int type, const tkt_area* __restrict area, const int32_t* sums,
                                int32_t reciprocal, char* y) {
  for (int32_t i = 0; i < 8; ++i) tkt_set_element(type, y, i, tkt_share(area, sums[i], reciprocal));
}

#endif

TKT_INLINE void tkt_average_windows(int type, const tkt_area* area, const char* x, char* y,
                                    int32_t pixels) {
  const int32_t step = area->pixel_bytes, columns = area->width / step;
  const int32_t size = tkt_element_bytes(type);
  const uint32_t count = (uint32_t)(area->rows * columns);
  const int32_t reciprocal = count == 1 ? INT32_MAX : (int32_t)(0x80000000u / count + 1);
  int32_t sums[8];
  do {
    const char *const end = y + step, *from = x;
    for (; end - y >= 8 * size; from += 8 * size, y += 8 * size) {
      uint32_t row = area->first_row;
      tkt_clear_eight(sums);
      for (int32_t rows = area->rows; rows != 0; --rows, row = tkt_next_area_row(area, row))
        tkt_add_eight(type, sums, from + row, step, columns);
      tkt_share_eight(type, area, sums, reciprocal, y);
    }
    for (; y != end; from += size, y += size) {
      uint32_t row = area->first_row;
      int32_t sum = 0;
      for (int32_t rows = area->rows; rows != 0; --rows, row = tkt_next_area_row(area, row))
        sum += tkt_sum_of_one(type, from + row, step, columns);
      tkt_set_element(type, y, 0, tkt_share(area, sum, reciprocal));
    }
    x += area->stride;
  } while (--pixels != 0);
}

#define TKT_AVERAGE_POOL(name, type)                                                  \
  TKT_APART void name(const tkt_area* area, const char* x, char* y, int32_t pixels) { \
    tkt_average_windows(type, area, x, y, pixels);                                    \
  }
