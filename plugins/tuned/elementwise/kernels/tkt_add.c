/* This loop takes the sum or difference of 8-bit elements a and b, as
 *
 *   (floor(a x first slope / 256) + floor(b x second slope / 256) + offset) >> shift,
 *
 * saturated. Its constants are the slopes, which are even, and the offset. They were tried on every
 * pair of inputs, and no sum leaves 32 bits. */
#include "plugins/tuned/elementwise/kernels/tkt_map.h"

#ifdef TKT_ON_HELIUM

/* clang-format off */
#define TKT_ADD(name, type, shift)                        \
  TKT_MAP_ASSEMBLY(name) {                                \
    __asm__("push {r4, lr}\n"                             \
            "ldr lr, [sp, #8]\n"                          \
            "ldm r0, {r0, r4, r12}\n"                     \
            "vdup.32 q2, r0\n"                            \
            "dlstp.32 lr, lr\n"                           \
            "1: " TKT_WIDEN_##type "q0, [r1], #4\n"       \
            "vshl.i32 q0, q0, #23\n"                      \
            TKT_WIDEN_##type "q1, [r2], #4\n"             \
            "vqdmlash.s32 q0, q2, r12\n"                  \
            "vshl.i32 q1, q1, #23\n"                      \
            "vqdmlah.s32 q0, q1, r4\n"                    \
            TKT_RAISE_##type "q0, q0, #24 - " #shift "\n" \
            "vshr.u32 q0, q0, #24\n"                      \
            "vstrb.32 q0, [r3], #4\n"                     \
            "letp lr, 1b\n"                               \
            "pop {r4, pc}");                              \
  }
/* clang-format on */

#else

TKT_INLINE int32_t tkt_times_slope(int32_t x, int32_t slope) {
  return x * (slope >> 8) + ((x * (slope & 255)) >> 8);
}

#ifdef TKT_ON_DSP

TKT_OPERATION_3(tkt_slope_by_bottom, "smlawb")
TKT_OPERATION_3(tkt_slope_by_top, "smlawt")
TKT_OPERATION_2(tkt_raise_even, "and %0, %2, %1, lsl #8")

/* Each byte, made signed, goes to the top of a half. These two are elements `at` and `at` + 2. */
#define TKT_ADD_HALVES(type, shift, at, a_halves, b_halves)                                 \
  do {                                                                                      \
    const int32_t u = (a_halves), v = (b_halves);                                           \
    int32_t low = tkt_slope_by_bottom(b_slope, v, tkt_slope_by_bottom(a_slope, u, centre)); \
    TKT_NARROW(type, shift, low);                                                           \
    y[at] = (uint8_t)low;                                                                   \
    int32_t high = tkt_slope_by_top(b_slope, v, tkt_slope_by_top(a_slope, u, centre));      \
    TKT_NARROW(type, shift, high);                                                          \
    y[(at) + 2] = (uint8_t)high;                                                            \
  } while (0)

#define TKT_ADD_WORDS(type, shift)                                                              \
  const int32_t flip = (type) == TKT_UINT8 ? -0x7F7F7F80 : 0, tops = -0x00FF0100;               \
  const int32_t centre = k[2] + ((type) == TKT_UINT8 ? a_slope / 2 + b_slope / 2 : 0);          \
  for (const uint8_t* const last = y + (count & ~3); y != last; a += 4, b += 4, y += 4) {       \
    const int32_t a_word = tkt_word_at(a, 0) ^ flip, b_word = tkt_word_at(b, 0) ^ flip;         \
    TKT_ADD_HALVES(type, shift, 0, tkt_raise_even(a_word, tops), tkt_raise_even(b_word, tops)); \
    TKT_ADD_HALVES(type, shift, 1, a_word& tops, b_word& tops);                                 \
  }

#else
#define TKT_ADD_WORDS(type, shift)
#endif

#define TKT_ADD(name, type, shift)                                                          \
  TKT_MAP_LOOP(name) {                                                                      \
    const int32_t* const k = (const int32_t*)constants;                                     \
    const int32_t a_slope = k[0], b_slope = k[1];                                           \
    const TKT_ELEMENT_##type* a = (const TKT_ELEMENT_##type*)first;                         \
    const TKT_ELEMENT_##type* b = (const TKT_ELEMENT_##type*)second;                        \
    uint8_t *y = (uint8_t*)output, *const end = y + count;                                  \
    TKT_ADD_WORDS(type, shift)                                                              \
    while (y != end) {                                                                      \
      int32_t sum = k[2] + tkt_times_slope(*a++, a_slope) + tkt_times_slope(*b++, b_slope); \
      TKT_NARROW(type, shift, sum);                                                         \
      *y++ = (uint8_t)sum;                                                                  \
    }                                                                                       \
  }

#endif
