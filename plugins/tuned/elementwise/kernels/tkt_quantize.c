/* This loop takes float32 to an 8-bit type. A NaN becomes the least value. */
#include "plugins/tuned/elementwise/kernels/tkt_map.h"

/* The assembly loads the constants in this order. The limits are those of the input. */
enum {
  TKT_QUANTIZE_LEAST,
  TKT_QUANTIZE_MOST,
  TKT_QUANTIZE_SCALE,
  TKT_QUANTIZE_RECIPROCAL,
  TKT_QUANTIZE_OFFSET
};

#if defined(TKT_ON_HELIUM) && (__ARM_FEATURE_MVE & 2)

/* Helium cannot divide. A product with the reciprocal, corrected once by its remainder, was tried
 * on the inputs around each step of the output. The first VMAXNM only makes a signalling NaN quiet.
 */
TKT_MAP_ASSEMBLY(tkt_quantize) {
  __asm__(
      "push {r4-r6, lr}\n"
      "ldr lr, [sp, #16]\n"
      "ldm r0, {r0, r2, r4-r6}\n"
      "vmov s0, r6\n"
      "vcvt.s32.f32 s0, s0\n"
      "vmov r6, s0\n"
      "vdup.32 q2, r0\n"
      "vdup.32 q3, r2\n"
      "eor r4, r4, #0x80000000\n"
      "dlstp.32 lr, lr\n"
      "1: vldrw.32 q0, [r1], #16\n"
      "vmaxnm.f32 q0, q0, q2\n"
      "vmaxnm.f32 q0, q0, q2\n"
      "vminnm.f32 q0, q0, q3\n"
      "vmul.f32 q1, q0, r5\n"
      "vfma.f32 q0, q1, r4\n"
      "vfma.f32 q1, q0, r5\n"
      "vcvta.s32.f32 q1, q1\n"
      "vadd.i32 q1, q1, r6\n"
      "vstrb.32 q1, [r3], #4\n"
      "letp lr, 1b\n"
      "pop {r4-r6, pc}");
}

#else

TKT_MAP_LOOP(tkt_quantize) {
  const float *const k = (const float*)constants, *x = (const float*)first;
  const float least = k[TKT_QUANTIZE_LEAST], most = k[TKT_QUANTIZE_MOST];
  const float half_scale = k[TKT_QUANTIZE_SCALE] / 2;
  const int32_t addend = 2 * (int32_t)k[TKT_QUANTIZE_OFFSET] + 1;
  uint8_t *y = (uint8_t*)output, *const end = y + count;
  (void)second;
  do {
    const float real = *x++;
    const int32_t halves =
        (int32_t)((real > least ? (real < most ? real : most) : least) / half_scale);
    *y++ = (uint8_t)((halves + (halves >> 31) + addend) >> 1);
  } while (y != end);
}

#endif
