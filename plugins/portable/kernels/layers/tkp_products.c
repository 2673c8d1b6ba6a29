#include "tkp_products.h"

TKP_INLINE void tkp_lanes_loop(tkp_lanes* lanes, const int8_t* x, int32_t offset, const int8_t* w0,
                               int32_t step, int32_t count) {
  const int8_t* w1 = w0 + step;
  const int8_t* w2 = w1 + step;
  const int8_t* w3 = w2 + step;
  const int8_t* const end = x + count;
  uint32_t sum0 = lanes->sums[0];
  uint32_t sum1 = lanes->sums[1];
  uint32_t sum2 = lanes->sums[2];
  uint32_t sum3 = lanes->sums[3];
  do {
    const int32_t value = *x++ + offset;
    sum0 += (uint32_t)(value * *w0++);
    sum1 += (uint32_t)(value * *w1++);
    sum2 += (uint32_t)(value * *w2++);
    sum3 += (uint32_t)(value * *w3++);
  } while (x != end);
  lanes->sums[0] = sum0;
  lanes->sums[1] = sum1;
  lanes->sums[2] = sum2;
  lanes->sums[3] = sum3;
}

void tkp_dot_lanes(tkp_lanes* lanes, const int8_t* x, int32_t offset, const int8_t* w, int32_t step,
                   int32_t count) {
  if (offset == 0) {
    tkp_lanes_loop(lanes, x, 0, w, step, count);
  } else {
    tkp_lanes_loop(lanes, x, offset, w, step, count);
  }
}

void tkp_finish_lanes(const tkp_weighting* q, const tkp_lanes* lanes, int32_t channel,
                      int8_t* output) {
  const int32_t step = q->per_channel;
  const int32_t* multiplier = q->multipliers + (channel & -step);
  const int8_t* shift = q->shifts + (channel & -step);
  const int32_t offset = q->output_offset;
  const int32_t least = q->least;
  const int32_t most = q->most;
  output += channel;
  for (int lane = 0; lane < TKP_LANES; ++lane, multiplier += step, shift += step) {
    const int32_t scaled = tkp_rescale((int32_t)lanes->sums[lane], *multiplier, *shift);
    output[lane] = (int8_t)tkp_clamp(tkp_wrapping_add(scaled, offset), least, most);
  }
}
