/* These loops add and multiply with each of TFLite's roundings, for any type and any clamp. */
#include "plugins/tuned/elementwise/kernels/tkt_map.h"

/* The assembly loads the constants in this order. A factor is a multiplier and a right shift of at
 * least 1, and each input is first scaled and offset.
 *
 * In a sum, TFLite gives the input with the larger scale a factor of exactly one half. So only the
 * other, which comes first, has a factor and a sign. */
enum {
  TKT_STEP_LEAST, /* These two are without the output's offset. */
  TKT_STEP_MOST,
  TKT_STEP_FIRST_SIGN,
  TKT_STEP_FIRST_SCALE,
  TKT_STEP_FIRST_OFFSET,
  TKT_STEP_FIRST_MULTIPLIER,
  TKT_STEP_FIRST_RIGHT,
  TKT_STEP_SECOND_SCALE,
  TKT_STEP_SECOND_OFFSET,
  TKT_STEP_MULTIPLIER,
  TKT_STEP_RIGHT,
  TKT_STEP_OUTPUT_OFFSET
};

#ifdef TKT_ON_HELIUM

/* clang-format off */
#define TKT_SCALE_LANES(multiplier, left) \
  "vqrdmulh.s32 q0, q0, " multiplier "\n" \
  "vshr.s32 q1, q0, #31\n"                \
  "vadd.i32 q0, q0, q1\n"                 \
  "vrshl.s32 q0, " left "\n"

#define TKT_STEPWISE(name, type, combine)                          \
  TKT_MAP_ASSEMBLY(name) {                                         \
    __asm__("push {r4-r11, lr}\n"                                  \
            "ldr lr, [sp, #36]\n"                                  \
            "vpush {d8, d9}\n"                                     \
            "ldm r0!, {r4-r6}\n"                                   \
            "vdup.32 q2, r4\n"                                     \
            "vdup.32 q3, r5\n"                                     \
            "vdup.32 q4, r6\n"                                     \
            "ldm r0, {r4-r12}\n"                                   \
            "rsb r7, r7, #0\n"                                     \
            "rsb r11, r11, #0\n"                                   \
            "dlstp.32 lr, lr\n"                                    \
            "1: " TKT_WIDEN_##type "q0, [r1], " TKT_FOUR_##type    \
            combine(TKT_WIDEN_##type "q1, [r2], " TKT_FOUR_##type) \
            TKT_SCALE_LANES("r10", "r11")                          \
            "vmax.s32 q0, q0, q2\n"                                \
            "vmin.s32 q0, q0, q3\n"                                \
            "vadd.i32 q0, q0, r12\n"                               \
            TKT_STORE_##type "q0, [r3], " TKT_FOUR_##type          \
            "letp lr, 1b\n"                                        \
            "vpop {d8, d9}\n"                                      \
            "pop {r4-r11, pc}");                                   \
  }

#define TKT_STEP_SUM(load_second) \
  "vmul.i32 q0, q0, r4\n"         \
  "vadd.i32 q0, q0, r5\n"         \
  TKT_SCALE_LANES("r6", "r7")     \
  load_second                     \
  "vmlas.s32 q0, q4, r9\n"        \
  "vmla.s32 q0, q1, r8\n"

#define TKT_STEP_PRODUCT(load_second) \
  "vadd.i32 q0, q0, r5\n"             \
  load_second                         \
  "vadd.i32 q1, q1, r9\n"             \
  "vmul.i32 q0, q0, q1\n"
/* clang-format on */

#else

TKT_INLINE int32_t tkt_step_scale(int32_t x, int32_t multiplier, int32_t right) {
  x = (int32_t)(((int64_t)x * multiplier + (1 << 30)) >> 31);
  x = (x + (x >> 31)) >> (right - 1);
  return x - (x >> 1);
}

#define TKT_STEP_SUM                                                                               \
  (k[TKT_STEP_FIRST_SIGN] * tkt_step_scale(a * k[TKT_STEP_FIRST_SCALE] + k[TKT_STEP_FIRST_OFFSET], \
                                           k[TKT_STEP_FIRST_MULTIPLIER],                           \
                                           k[TKT_STEP_FIRST_RIGHT]) +                              \
   b * k[TKT_STEP_SECOND_SCALE] + k[TKT_STEP_SECOND_OFFSET])
#define TKT_STEP_PRODUCT ((a + k[TKT_STEP_FIRST_OFFSET]) * (b + k[TKT_STEP_SECOND_OFFSET]))

#define TKT_STEPWISE(name, type, combine)                                             \
  TKT_MAP_LOOP(name) {                                                                \
    const int32_t* __restrict const k = (const int32_t*)constants;                    \
    const TKT_ELEMENT_##type* u = (const TKT_ELEMENT_##type*)first;                   \
    const TKT_ELEMENT_##type* v = (const TKT_ELEMENT_##type*)second;                  \
    TKT_ELEMENT_##type *y = (TKT_ELEMENT_##type*)output, *const end = y + count;      \
    do {                                                                              \
      const int32_t a = *u++, b = *v++;                                               \
      int32_t x = tkt_step_scale(combine, k[TKT_STEP_MULTIPLIER], k[TKT_STEP_RIGHT]); \
      x = tkt_min(tkt_max(x, k[TKT_STEP_LEAST]), k[TKT_STEP_MOST]);                   \
      *y++ = (TKT_ELEMENT_##type)(x + k[TKT_STEP_OUTPUT_OFFSET]);                     \
    } while (y != end);                                                               \
  }

#endif

#define TKT_STEPWISE_ADD(name, type) TKT_STEPWISE(name, type, TKT_STEP_SUM)
#define TKT_STEPWISE_MUL(name, type) TKT_STEPWISE(name, type, TKT_STEP_PRODUCT)
