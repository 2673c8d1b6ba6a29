/* Acme's int8 FULLY_CONNECTED. Its imaginary multiplier wants a row as 16-bit values. */
#ifndef ACME_KERNEL_H
#define ACME_KERNEL_H

#include <stdint.h>

/* The table `units` holds these for each output channel. */
enum { ACME_BIAS, ACME_MULTIPLIER, ACME_SHIFT, ACME_UNIT_SIZE };

struct acme_layer {
  int32_t rows, depth, units;
  int32_t output_offset, least, most;
};

/* sum x multiplier x 2^(shift - 31), rounded twice as the reference kernels round it. */
static inline int64_t acme_rescale(int64_t sum, int32_t multiplier, int32_t shift) {
  const int64_t scaled = shift > 0 ? sum * ((int64_t)1 << shift) : sum;
  const int64_t high = (scaled * multiplier + ((int64_t)1 << 30)) >> 31;
  if (shift >= 0) return high;
  return (high + ((int64_t)1 << (-shift - 1)) - (high < 0 ? 1 : 0)) >> -shift;
}

static inline void acme_dense(const struct acme_layer* layer, const int32_t* units,
                              const int8_t* input, const int8_t* weights, int16_t* wide_row,
                              int8_t* output) {
  for (int32_t row = 0; row < layer->rows; ++row) {
    const int8_t* weight = weights;
    const int32_t* unit = units;
    /* NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers */
    for (int32_t i = 0; i < layer->depth; ++i) wide_row[i] = *input++;
    for (int32_t n = 0; n < layer->units; ++n, unit += ACME_UNIT_SIZE) {
      int64_t sum = unit[ACME_BIAS];
      for (int32_t i = 0; i < layer->depth; ++i) sum += (int64_t)wide_row[i] * *weight++;
      sum = acme_rescale(sum, unit[ACME_MULTIPLIER], unit[ACME_SHIFT]) + layer->output_offset;
      *output++ = (int8_t)(sum < layer->least  ? layer->least
                           : sum > layer->most ? layer->most
                                               : sum);
    }
  }
}

#endif
