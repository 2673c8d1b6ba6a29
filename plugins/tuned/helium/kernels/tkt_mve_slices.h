/* This loop is for a matrix that is too large for a data cache. It takes a slice of the channels
 * over a tile of pixels, so that each slice comes from slow memory once for the whole tile. */
#ifndef TKT_MVE_SLICES_H
#define TKT_MVE_SLICES_H

#include "tkt_mve.h"

enum { TKT_MVE_TILE = 16 };

/* It returns the distance from the output up to the nearest input that its first pixel reads. */
TKT_INLINE uintptr_t tkt_mve_gap(uintptr_t input, const int8_t* output, const int8_t* const* taps,
                                 int32_t tap_count) {
  const uintptr_t offset = input - (uintptr_t)output;
  uintptr_t gap = tap_count == 0 ? offset : UINTPTR_MAX;
  for (int32_t tap = 0; tap < tap_count; ++tap) {
    if ((uintptr_t)taps[tap] + offset < gap) gap = (uintptr_t)taps[tap] + offset;
  }
  return gap;
}

/* Each slice starts with two words: its count of channels, and that of the words that follow. */
TKT_KERNEL void tkt_mve_slices(TKT_MVE_LOOP_PARAMETERS) {
  tkt_mve_loops slice = *loops;
  slice.one = loops->of.slices.one;
  slice.two = loops->of.slices.two;
  slice.of.products.depth_bytes = loops->of.slices.depth_bytes;
  do {
    /* A tile must end below all that it reads, since the output may be trailing the input. */
    const uintptr_t room = tkt_mve_gap(input, output, taps, loops->of.slices.taps) / slice.channels;
    size_t count = room < TKT_MVE_TILE ? room & ~1u : (size_t)TKT_MVE_TILE;
    if (count == 0) count = 1;
    if (count > pixels) count = pixels;
    const uint32_t* next = loops->packed;
    for (size_t first = 0; first != slice.channels; first += slice.of.products.width) {
      slice.of.products.width = next[0];
      slice.of.products.groups = (next[0] + 3) / 4;
      slice.of.products.overlap = (0 - next[0]) % 4;
      slice.packed = next + 2;
      next = slice.packed + next[1];
      slice.last = next - 4;
      tkt_mve_run_apart(&slice, input, output + first, count, step, taps);
    }
    input += count * step;
    output += count * slice.channels;
    pixels -= count;
  } while (pixels != 0);
}

#endif
