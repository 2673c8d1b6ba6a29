/* This loop takes the product of 8-bit elements, and saturates it to their type. Its factor has a
 * right shift of 1 to 15. */
#include "plugins/tuned/elementwise/kernels/tkt_map.h"

/* The assembly loads the constants in this order. */
enum { TKT_MUL_FIRST_OFFSET, TKT_MUL_SECOND_OFFSET, TKT_MUL_MULTIPLIER, TKT_MUL_OUTPUT_OFFSET };

#ifdef TKT_ON_HELIUM

#define TKT_WIDEN_EIGHT_IF_0 "vldrbt.s16 "
#define TKT_WIDEN_EIGHT_IF_1 "vldrbt.u16 "
#define TKT_TO_BYTES_0 "vqmovnb.s16 "
#define TKT_TO_BYTES_1 "vqmovunb.s16 "

/* The shift is a product with 2^(31 - right) + 1, which rounds halves away from zero. The last 1
 * changes nothing else, since the value is below 2^16. The last turn may have an odd number of
 * elements, which the loop's predicate would cut inside a 32-bit lane. */
/* clang-format off */
#define TKT_MUL(name, type, right)                     \
  TKT_MAP_ASSEMBLY(name) {                             \
    __asm__("push {r4-r7, lr}\n"                       \
            "ldr r12, [sp, #20]\n"                     \
            "ldm r0, {r4-r7}\n"                        \
            "mov r0, #1 << (31 - " #right ")\n"        \
            "adds r0, #1\n"                            \
            "vdup.32 q3, r0\n"                         \
            "add lr, r12, #7\n"                        \
            "lsr lr, lr, #3\n"                         \
            "dls lr, lr\n"                             \
            "1: vctp.16 r12\n"                         \
            "vpstttt\n"                                \
            TKT_WIDEN_EIGHT_IF_##type "q0, [r1], #8\n" \
            "vaddt.i16 q0, q0, r4\n"                   \
            TKT_WIDEN_EIGHT_IF_##type "q1, [r2], #8\n" \
            "vaddt.i16 q1, q1, r5\n"                   \
            "vmullb.s16 q2, q0, q1\n"                  \
            "sub r12, r12, #8\n"                       \
            "vmullt.s16 q1, q0, q1\n"                  \
            "vqrdmulh.s32 q2, q2, r6\n"                \
            "vqrdmlash.s32 q2, q3, r7\n"               \
            "vqrdmulh.s32 q1, q1, r6\n"                \
            "vqmovnb.s32 q2, q2\n"                     \
            "vqrdmlash.s32 q1, q3, r7\n"               \
            "vqmovnt.s32 q2, q1\n"                     \
            TKT_TO_BYTES_##type "q2, q2\n"             \
            "vpst\n"                                   \
            "vstrbt.16 q2, [r3], #8\n"                 \
            "le lr, 1b\n"                              \
            "pop {r4-r7, pc}");                        \
  }
/* clang-format on */

#else

#ifdef TKT_ON_DSP

TKT_OPERATION_2(tkt_sum_of_halves, "sadd16 %0, %1, %2")
TKT_OPERATION_2(tkt_bottoms_product, "smulbb %0, %1, %2")
TKT_OPERATION_2(tkt_tops_product, "smultt %0, %1, %2")
TKT_OPERATION_3(tkt_rounded_high_word, "smmlar")

/* With twice the product, SMMLAR is the first rounding. Its addend prepares the second. */
#define TKT_MUL_FINISH(type, right, at, doubled)                  \
  do {                                                            \
    int32_t x = (doubled);                                        \
    x = tkt_rounded_high_word(x, multiplier, addend + (x >> 31)); \
    TKT_NARROW(type, right, x);                                   \
    y[at] = (uint8_t)x;                                           \
  } while (0)

#define TKT_MUL_HALVES(type, right, at, plus)                                           \
  do {                                                                                  \
    const int32_t u = plus(type, a_offsets, a_word), v = plus(type, b_offsets, b_word); \
    const int32_t twice = tkt_sum_of_halves(v, v);                                      \
    TKT_MUL_FINISH(type, right, at, tkt_bottoms_product(u, twice));                     \
    TKT_MUL_FINISH(type, right, (at) + 2, tkt_tops_product(u, twice));                  \
  } while (0)

#define TKT_MUL_WORDS(type, right)                                                        \
  const int32_t a_offsets = (int32_t)((uint16_t)k[TKT_MUL_FIRST_OFFSET] * 0x10001u);      \
  const int32_t b_offsets = (int32_t)((uint16_t)k[TKT_MUL_SECOND_OFFSET] * 0x10001u);     \
  for (const uint8_t* const last = y + (count & ~3); y != last; a += 4, b += 4, y += 4) { \
    const int32_t a_word = tkt_word_at(a, 0), b_word = tkt_word_at(b, 0);                 \
    TKT_MUL_HALVES(type, right, 0, tkt_plus_even);                                        \
    TKT_MUL_HALVES(type, right, 1, tkt_plus_odd);                                         \
  }

#else
#define TKT_MUL_WORDS(type, right)
#endif

/* It is x x multiplier / 2^31, halves rounded up, in 32 bits. The size of x is below 2^16. */
TKT_INLINE int32_t tkt_small_q31_product(int32_t x, int32_t multiplier) {
  const int32_t low = (x * (multiplier & 0x7FFF)) >> 15;
  const int32_t middle = (low + ((multiplier >> 15) & 1) * x) >> 1;
  return (x * (multiplier >> 16) + middle + (1 << 14)) >> 15;
}

#define TKT_MUL(name, type, right)                                                            \
  TKT_MAP_LOOP(name) {                                                                        \
    const int32_t* const k = (const int32_t*)constants;                                       \
    const int32_t multiplier = k[TKT_MUL_MULTIPLIER];                                         \
    const int32_t addend = (2 * k[TKT_MUL_OUTPUT_OFFSET] + 1) * (1 << ((right) - 1));         \
    const TKT_ELEMENT_##type* a = (const TKT_ELEMENT_##type*)first;                           \
    const TKT_ELEMENT_##type* b = (const TKT_ELEMENT_##type*)second;                          \
    uint8_t *y = (uint8_t*)output, *const end = y + count;                                    \
    TKT_MUL_WORDS(type, right)                                                                \
    while (y != end) {                                                                        \
      int32_t product = (*a++ + k[TKT_MUL_FIRST_OFFSET]) * (*b++ + k[TKT_MUL_SECOND_OFFSET]); \
      product = tkt_small_q31_product(product, multiplier) + addend + (product >> 31);        \
      TKT_NARROW(type, right, product);                                                       \
      *y++ = (uint8_t)product;                                                                \
    }                                                                                         \
  }

#endif
