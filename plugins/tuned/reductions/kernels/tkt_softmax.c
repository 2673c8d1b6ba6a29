/* This is the softmax of 8-bit rows of under 4,096 elements, so that their sum fits 31 bits. */
#ifndef TKP_MATH_H
#include "plugins/portable/kernels/tkp_math.h"
#endif
#include "plugins/tuned/kernels/tkt_base.h"

typedef struct tkt_softmax_params {
  const uint32_t* exps; /* It is exp() in Q0.31 of 0, -1, -2 and so on. The last is 0. */
  uint32_t last;
  uint32_t flip; /* It is 128 for int8, which this turns into uint8 and back. */
  int32_t rows;
  int32_t row_size;
} tkt_softmax_params;

TKT_INLINE uint32_t tkt_exp_below(const uint32_t* exps, uint32_t last, uint32_t distance) {
  return exps[distance < last ? distance : last];
}

TKT_KERNEL int tkt_softmax(const tkt_softmax_params* p, const tkp_call* call) {
  const uint32_t *const exps = p->exps, last = p->last, flip = p->flip;
  const uint8_t* row = (const uint8_t*)call->inputs->data;
  uint8_t* y = (uint8_t*)call->outputs->data;
  for (int32_t rows = p->rows; rows != 0; --rows) {
    const uint8_t *const end = row + p->row_size, *x = row;
    uint32_t largest = 0, sum = 0;
    do {
      const uint32_t value = *x++ ^ flip;
      largest = value > largest ? value : largest;
    } while (x != end);
    do {
      sum += (tkt_exp_below(exps, last, largest - (*--x ^ flip)) + 2048) >> 12;
    } while (x != row);
#ifdef __GNUC__
    const int32_t zeros = __builtin_clz(sum);
#else
    const int32_t zeros = tkp_leading_zeros(sum);
#endif
    /* This is twice the reciprocal, for the high word of a product. From a sum of 512 up, every
     * share rounds to 0. */
    const int32_t half = tkp_two_over_one_plus((int32_t)(sum << zeros & INT32_MAX));
    const uint32_t scale = zeros < 4 ? 0 : 2 * (uint32_t)tkp_saturating_shift_left(half, 1);
    const int32_t shift = tkp_min(34 - zeros, 31);
    do {
      const uint32_t power = tkt_exp_below(exps, last, largest - (*row++ ^ flip));
      const uint32_t share = (uint32_t)(((uint64_t)scale * power + 0x80000000u) >> 32);
      const uint32_t steps = ((share >> shift) + 1) >> 1;
      *y++ = (uint8_t)((steps - (steps >> 8)) ^ flip);
    } while (row != end);
  }
  return 0;
}
