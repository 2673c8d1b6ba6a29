#include "tkp_spectrum.h"

#include <string.h>

#include "../tkp_math.h"

/* It returns the place of the highest bit that is set, or 0 for 0. */
TKP_APART int32_t tkp_top_bit(uint32_t x) {
  int32_t place = 0;
  if (x >> 16 != 0) place = 16;
  if (x >> place >> 8 != 0) place += 8;
  if (x >> place >> 4 != 0) place += 4;
  if (x >> place >> 2 != 0) place += 2;
  return place + (int32_t)(x >> place >> 1);
}

int tkp_auto_scale(const tkp_spectrum_params* p, const tkp_call* call) {
  const int32_t count = p->count;
  const int16_t* const input = (const int16_t*)call->inputs->data;
  int16_t* const output = (int16_t*)call->outputs[0].data;
  /* As in TFLM the peak is an int16, so a sample of -32,768 makes it forget those before. */
  int16_t peak = 0;
  for (int32_t i = 0; i < count; ++i) {
    const int32_t sample = input[i];
    if (sample > peak || -sample > peak) peak = (int16_t)(sample > peak ? sample : -sample);
  }
  const int32_t bits = peak > 0 ? 14 - tkp_top_bit((uint32_t)peak) : 0;
  for (int32_t i = 0; i < count; ++i) output[i] = (int16_t)tkp_shift_left(input[i], bits);
  *(int32_t*)call->outputs[1].data = bits;
  return 0;
}

int tkp_energy(const tkp_energy_params* p, const tkp_call* call) {
  const int32_t first = p->first, end = p->end;
  const int16_t* const bins = (const int16_t*)call->inputs->data;
  uint32_t* const output = (uint32_t*)call->outputs->data;
  memset(output, 0, (size_t)first * sizeof *output);
  for (ptrdiff_t i = first; i < end; ++i) {
    const int32_t real = bins[2 * i], imaginary = bins[2 * i + 1];
    output[i] = (uint32_t)(real * real) + (uint32_t)(imaginary * imaginary);
  }
  memset(output + end, 0, (size_t)(p->count - end) * sizeof *output);
  return 0;
}

int tkp_filter_bank(const tkp_filter_bank_params* p, const tkp_call* call) {
  const tkp_operand* const inputs = call->inputs;
  uint64_t* const output = (uint64_t*)call->outputs->data;
  uint64_t rising = 0;
  for (int32_t band = 0; band <= p->channels; ++band) {
    const int32_t bin = ((const int16_t*)inputs[3].data)[band];
    const int32_t weight = ((const int16_t*)inputs[4].data)[band];
    const int32_t width = ((const int16_t*)inputs[5].data)[band];
    uint64_t sum = rising;
    rising = 0;
    if (width > 0) {
      if (bin < 0 || weight < 0 || bin + width > p->bins || weight + width > p->weights) return 1;
      const uint32_t* const energy = (const uint32_t*)inputs[0].data + bin;
      const int16_t* const down = (const int16_t*)inputs[1].data + weight;
      const int16_t* const up = (const int16_t*)inputs[2].data + weight;
      for (int32_t i = 0; i < width; ++i) {
        sum += (uint64_t)((int64_t)energy[i] * down[i]);
        rising += (uint64_t)((int64_t)energy[i] * up[i]);
      }
    }
    if (band != 0) output[band - 1] = sum;
  }
  return 0;
}

/* It rounds down, for an x above 0. With x shifted to the top, the root's upper half is found bit
 * by bit. One division gives the lower half, or 1 more (Zimmermann's Karatsuba square root). */
TKP_INLINE uint32_t tkp_floor_root(uint64_t x) {
  const uint32_t above = (uint32_t)(x >> 32);
  const int32_t top = above != 0 ? 32 + tkp_top_bit(above) : tkp_top_bit((uint32_t)x);
  const int32_t spare = (63 - top) >> 1;
  const uint64_t shifted = x << 2 * spare;
  const uint32_t high = (uint32_t)(shifted >> 32);
  uint32_t upper = 0x8000;
  for (uint32_t bit = 0x4000; bit != 0; bit >>= 1) {
    if ((upper | bit) * (upper | bit) <= high) upper |= bit;
  }
  const uint32_t lower = ((high - upper * upper) << 15 | (uint32_t)shifted >> 17) / upper;
  const uint32_t root = (upper << 16 | (lower > 0xFFFF ? 0xFFFF : lower)) >> spare;
  return root - ((uint64_t)root * root > x);
}

int tkp_band_roots(const tkp_spectrum_params* p, const tkp_call* call) {
  const uint64_t* const input = (const uint64_t*)call->inputs[0].data;
  const uint32_t shift = *(const uint32_t*)call->inputs[1].data;
  uint32_t* const output = (uint32_t*)call->outputs->data;
  if (shift > 31) return 1;
  for (int32_t i = 0; i < p->count; ++i) {
    const uint64_t x = input[i];
    uint32_t root = x != 0 ? tkp_floor_root(x) : 0;
    /* TFLM keeps the root of a 32-bit number within 16 bits. */
    if (x - (uint64_t)root * root > root && root != UINT16_MAX && root != UINT32_MAX) ++root;
    output[i] = root >> shift;
  }
  return 0;
}

int tkp_denoise(const tkp_denoise_params* p, const tkp_call* call) {
  const uint32_t* const input = (const uint32_t*)call->inputs[0].data;
  uint32_t* const kept = (uint32_t*)call->inputs[1].data;
  uint32_t* const output = (uint32_t*)call->outputs[0].data;
  uint32_t* const noises = (uint32_t*)call->outputs[1].data;
  for (int32_t i = 0; i < p->channels; ++i) {
    const uint32_t signal = input[i] << p->noise_bits;
    const uint64_t mixed = (uint64_t)signal * (uint32_t)p->signal_share[i & 1] +
                           (uint64_t)kept[i] * (uint32_t)p->noise_share[i & 1];
    const uint32_t noise = (uint32_t)(mixed >> p->share_bits);
    const uint32_t removed = noise < signal ? noise : signal;
    const uint32_t rest = (signal - removed) >> p->noise_bits;
    const uint32_t least =
        (uint32_t)((uint64_t)input[i] * (uint32_t)p->least_share >> p->share_bits);
    output[i] = rest > least ? rest : least;
    noises[i] = kept[i] = p->clamps ? removed : noise;
  }
  return 0;
}

/* It returns the `bits` that follow the highest one of x, which is at `top`. */
TKP_INLINE int32_t tkp_mantissa(uint32_t x, int32_t top, int32_t bits) {
  return (int32_t)(x << (31 - top) << 1 >> (32 - bits));
}

/* The table starts with the gains for 0 and 1. Then each octave of noise has four places, of which
 * three hold a parabola's terms. */
TKP_INLINE int16_t tkp_gain_for(uint32_t noise, const int16_t* table) {
  if (noise < 2) return table[noise];
  const int32_t top = tkp_top_bit(noise);
  const int16_t* const terms = table + (4 * top - 2);
  const int32_t way = tkp_mantissa(noise, top, 10);
  const int32_t slope = terms[1] * 32 + ((terms[2] * way) >> 5);
  return (int16_t)((uint32_t)terms[0] + (((uint32_t)slope * (uint32_t)way + 0x4000) >> 15));
}

int tkp_band_gains(const tkp_spectrum_params* p, const tkp_call* call) {
  const uint32_t* const input = (const uint32_t*)call->inputs[0].data;
  const uint32_t* const noise = (const uint32_t*)call->inputs[1].data;
  uint32_t* const output = (uint32_t*)call->outputs->data;
  for (int32_t i = 0; i < p->count; ++i) {
    const uint32_t gain = (uint32_t)tkp_gain_for(noise[i], (const int16_t*)call->inputs[2].data);
    /* The ratio has 12 bits of fraction, and the result 6. It is r x r / 4 below 2, and then r - 1.
     */
    const uint32_t ratio = (uint32_t)((uint64_t)input[i] * gain >> p->shift);
    output[i] = ratio < 2 << 12 ? ratio * ratio >> 20 : (ratio >> 6) - (1 << 6);
  }
  return 0;
}

int tkp_band_logs(const tkp_spectrum_params* p, const tkp_call* call) {
  enum { kLn2 = 45426, kHalf = 1 << 15, kWayBits = 16 - TKP_LOG_PART_BITS };
  const uint32_t* const input = (const uint32_t*)call->inputs->data;
  int16_t* const output = (int16_t*)call->outputs->data;
  for (int32_t i = 0; i < p->count; ++i) {
    const uint32_t x = input[i] << p->shift;
    const int32_t top = tkp_top_bit(x);
    const int32_t fraction = tkp_mantissa(x, top, 16);
    const int16_t* const ends = p->table + (fraction >> kWayBits);
    /* TFLM divides the way into the part by the whole octave, and so barely interpolates. */
    const int32_t rise = ((ends[1] - ends[0]) * (fraction & ((1 << kWayBits) - 1))) >> 16;
    const uint32_t binary = (uint32_t)((top << 16) + fraction + ends[0] + rise);
    const uint32_t natural = (uint32_t)(((uint64_t)binary * kLn2 + kHalf) >> 16);
    output[i] =
        (int16_t)tkp_min((int32_t)((natural * (uint32_t)p->scale + kHalf) >> 16), INT16_MAX);
  }
  return 0;
}
