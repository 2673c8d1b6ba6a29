/* This loop takes the largest value of each channel in a window, 16 bytes of channels at a time. */
#include "plugins/tuned/reductions/kernels/tkt_pool.h"

#ifdef TKT_ON_HELIUM

/* clang-format off */
#define TKT_FILL_0 "vdup.8 "
#define TKT_FILL_1 "vdup.8 "
#define TKT_FILL_2 "vdup.16 "

#define TKT_MAX_POOL(name, type)                                                \
  TKT_LOOP void name(TKT_UNUSED const tkt_area* area, TKT_UNUSED const char* x, \
                     TKT_UNUSED char* y, TKT_UNUSED int32_t pixels) {           \
    __asm__("push {r4-r11, lr}\n"                                               \
            "add r12, r0, #16\n"                                                \
            "ldm r12, {r4-r9}\n"                                                \
            TKT_FILL_##type "q2, r4\n"                                          \
            TKT_FILL_##type "q3, r5\n"                                          \
            "1: dlstp.8 lr, r9\n"                                               \
            "2: ldr r4, [r0, #8]\n"                                             \
            "vmov q0, q2\n"                                                     \
            "ldrd r10, r11, [r0]\n"                                             \
            "cmp r4, #0\n"                                                      \
            "bne 6f\n"                                                          \
            "3: add r12, r1, r10\n"                                             \
            "add r4, r12, r8\n"                                                 \
            "4: vldrb.u8 q1, [r12]\n"                                           \
            "add r12, r12, r9\n"                                                \
            "vmax" TKT_LANES_##type "q0, q0, q1\n"                              \
            "cmp r12, r4\n"                                                     \
            "bne 4b\n"                                                          \
            "add r10, r10, r6\n"                                                \
            "cmp r10, r7\n"                                                     \
            "it hs\n"                                                           \
            "movhs r10, #0\n"                                                   \
            "subs r11, r11, #1\n"                                               \
            "bne 3b\n"                                                          \
            "vmin" TKT_LANES_##type "q0, q0, q3\n"                              \
            "adds r1, #16\n"                                                    \
            "vstrb.8 q0, [r2], #16\n"                                           \
            "letp lr, 2b\n"                                                     \
            "ldr r4, [r0, #12]\n"                                               \
            "rsb r5, r9, #0\n"                                                  \
            "and r5, r5, #15\n"                                                 \
            "subs r2, r2, r5\n"                                                 \
            "add r5, r5, r9\n"                                                  \
            "subs r1, r1, r5\n"                                                 \
            "add r1, r1, r4\n"                                                  \
            "subs r3, #1\n"                                                     \
            "bne 1b\n"                                                          \
            "pop {r4-r11, pc}\n"                                                \
            "6: vldrb.u8 q0, [r2]\n"                                            \
            "b 3b");                                                            \
  }

/* This loop is for windows of one row of `taps` pixels, which are whole vectors. */
#define TKT_MAX_RUN(name, type, taps)                                           \
  TKT_LOOP void name(TKT_UNUSED const tkt_area* area, TKT_UNUSED const char* x, \
                     TKT_UNUSED char* y, TKT_UNUSED int32_t pixels) {           \
    __asm__("push {r4-r6, lr}\n"                                                \
            "ldrd r4, r5, [r0, #16]\n"                                          \
            TKT_FILL_##type "q2, r4\n"                                          \
            "ldr r4, [r0, #12]\n"                                               \
            TKT_FILL_##type "q3, r5\n"                                          \
            "ldr r5, [r0, #36]\n"                                               \
            "movs r6, #" #taps " - 1\n"                                         \
            "mls r4, r5, r6, r4\n"                                              \
            "movs r6, #0\n"                                                     \
            "1: adds r0, r1, r6\n"                                              \
            "add r12, r2, r6\n"                                                 \
            "dls lr, r3\n"                                                      \
            "2: vldrb.u8 q0, [r0]\n"                                            \
            "vmax" TKT_LANES_##type "q0, q0, q2\n"                              \
            ".rept " #taps " - 1\n"                                             \
            "adds r0, r0, r5\n"                                                 \
            "vldrb.u8 q1, [r0]\n"                                               \
            "vmax" TKT_LANES_##type "q0, q0, q1\n"                              \
            ".endr\n"                                                           \
            "adds r0, r0, r4\n"                                                 \
            "vmin" TKT_LANES_##type "q0, q0, q3\n"                              \
            "vstrb.8 q0, [r12]\n"                                               \
            "add r12, r12, r5\n"                                                \
            "le lr, 2b\n"                                                       \
            "adds r6, #16\n"                                                    \
            "cmp r6, r5\n"                                                      \
            "bne 1b\n"                                                          \
            "pop {r4-r6, pc}");                                                 \
  }
/* clang-format on */

#else

#define TKT_SELECT(subtract) \
  __asm__(subtract " %0, %1, %2\n sel %0, %1, %2" : "=&r"(larger) : "r"(a), "r"(b) : "cc")

/* It takes the larger of each pair of elements in two words. */
TKT_INLINE int32_t tkt_larger(int type, int32_t a, int32_t b) {
  int32_t larger;
  /* NOLINTNEXTLINE(bugprone-branch-clone) */
  if (type == TKT_INT8) {
    TKT_SELECT("ssub8");
  } else if (type == TKT_UINT8) {
    TKT_SELECT("usub8");
  } else {
    TKT_SELECT("ssub16");
  }
  return larger;
}

TKT_INLINE int32_t tkt_filled_word(int type, int32_t element) {
  return (int32_t)(type == TKT_INT16 ? (uint16_t)element * 0x10001u
                                     : (uint8_t)element * 0x1010101u);
}

TKT_INLINE void tkt_store_at_most(int type, char* y, int32_t index, int32_t word, int32_t most) {
  ((tkt_word*)y)[index].bits = (uint32_t)(word ^ most ^ tkt_larger(type, word, most));
}

/* `words` is 1 or 4. */
TKT_INLINE void tkt_max_of_words(int type, int words, const tkt_area* area, const char* x,
                                 char* y) {
  int32_t a = tkt_filled_word(type, area->least), b = a, c = a, d = a;
  const int32_t step = area->pixel_bytes;
  uint32_t row = area->first_row;
  int32_t rows = area->rows;
  if (area->resumes) {
    a = tkt_word_at(y, 0);
    if (words == 4) b = tkt_word_at(y, 1), c = tkt_word_at(y, 2), d = tkt_word_at(y, 3);
  }
  do {
    const char *tap = x + row, *const end = tap + area->width;
    do {
      if (words == 4) {
        const int32_t e = tkt_word_at(tap, 1), f = tkt_word_at(tap, 2), g = tkt_word_at(tap, 3);
        b = tkt_larger(type, b, e);
        c = tkt_larger(type, c, f);
        d = tkt_larger(type, d, g);
      }
      a = tkt_larger(type, a, tkt_word_at(tap, 0));
      tap += step;
    } while (tap != end);
    row = tkt_next_area_row(area, row);
  } while (--rows != 0);
  const int32_t most = tkt_filled_word(type, area->most);
  tkt_store_at_most(type, y, 0, a, most);
  if (words == 1) return;
  tkt_store_at_most(type, y, 1, b, most);
  tkt_store_at_most(type, y, 2, c, most);
  tkt_store_at_most(type, y, 3, d, most);
}

TKT_INLINE void tkt_max_of_element(int type, const tkt_area* area, const char* x, char* y) {
  int32_t largest = area->resumes ? tkt_element(type, y, 0) : area->least;
  uint32_t row = area->first_row;
  for (int32_t rows = area->rows; rows != 0; --rows, row = tkt_next_area_row(area, row)) {
    for (int32_t at = 0; at != area->width; at += area->pixel_bytes)
      largest = tkt_max(largest, tkt_element(type, x + row + at, 0));
  }
  tkt_set_element(type, y, 0, tkt_min(largest, area->most));
}

#define TKT_MAX_POOL(name, type)                                                           \
  TKT_APART void name(const tkt_area* area, const char* x, char* y, int32_t pixels) {      \
    do {                                                                                   \
      const char *const end = y + area->pixel_bytes, *from = x;                            \
      for (; end - y >= 16; from += 16, y += 16) tkt_max_of_words(type, 4, area, from, y); \
      for (; end - y >= 4; from += 4, y += 4) tkt_max_of_words(type, 1, area, from, y);    \
      for (; y != end; from += tkt_element_bytes(type), y += tkt_element_bytes(type))      \
        tkt_max_of_element(type, area, from, y);                                           \
      x += area->stride;                                                                   \
    } while (--pixels != 0);                                                               \
  }

#endif
