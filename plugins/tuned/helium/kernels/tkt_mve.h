/* This is what the 8-bit kernels for Helium share. C walks over the image, and hands runs of pixels
 * to loops in assembly that Toolkit writes for each layer's shape. */
#ifndef TKT_MVE_H
#define TKT_MVE_H

#include "plugins/tuned/weighted/kernels/tkt_layer.h"

typedef struct tkt_mve_loops tkt_mve_loops;

/* A loop computes at least one pixel. The inputs of neighbouring pixels lie `step` bytes apart.
 * `input` is the address of the first one's, or for a loop with `taps` their offset from each. */
#define TKT_MVE_LOOP_PARAMETERS                                                                 \
  TKT_UNUSED const tkt_mve_loops *loops, TKT_UNUSED uintptr_t input, TKT_UNUSED int8_t *output, \
      TKT_UNUSED size_t pixels, TKT_UNUSED size_t step, TKT_UNUSED const int8_t *const *taps
typedef void tkt_mve_loop(TKT_MVE_LOOP_PARAMETERS);

/* The assembly knows where each member lies. */
struct tkt_mve_loops {
  /* Weights, biases and factors lie in the order in which the loops read them. */
  const uint32_t* packed;
  const uint32_t* last; /* It points at their last 16 bytes. */
  size_t channels;
  int32_t offset;
  int32_t least;
  int32_t most;
  union {
    struct {
      size_t overlap;      /* The last group of channels repeats so many of the one before. */
      int32_t depth_bytes; /* It is the size of one pixel's inputs, or of the taps. */
      size_t groups;
      size_t width; /* The table is for so many of the channels. */
    } products;
    struct {
      tkt_mve_loop* one;
      tkt_mve_loop* two;
      int32_t depth_bytes;
      int32_t taps;
    } slices;
    struct {
      int32_t span; /* The table is for so many outputs. */
      int32_t step; /* It is from the inputs of one span to those of the next. */
    } filter;
  } of;
  tkt_mve_loop* one;
  tkt_mve_loop* two; /* It takes an even count of pixels. It may be NULL. */
};

/* A pair's second output is written while the first one's inputs are still needed, so a pair must
 * end below them. This takes the pixels of which that is not true one by one. */
TKT_APART void tkt_mve_run_close(const tkt_mve_loops* loops, uintptr_t input, int8_t* output,
                                 size_t pixels, size_t step, const int8_t* const* taps,
                                 size_t gap) {
  const size_t channels = loops->channels;
  do {
    size_t count = pixels;
    const int is_clear = pixels > 1 && gap >= 2 * channels;
    if (is_clear && step < channels) count = (gap - 2 * channels) / (channels - step) + 2;
    if (gap < 2 * channels && step > channels)
      count = (2 * channels - 1 - gap) / (step - channels) + 1;
    if (count > pixels) count = pixels;
    if (is_clear) count &= ~1u;
    (is_clear ? loops->two : loops->one)(loops, input, output, count, step, taps);
    input += count * step;
    output += count * channels;
    gap += count * (step - channels);
    pixels -= count;
  } while (pixels != 0);
}

/* It computes pixels that lie apart from their inputs, in pairs as far as it can. */
TKT_INLINE void tkt_mve_run_apart(const tkt_mve_loops* loops, uintptr_t input, int8_t* output,
                                  size_t pixels, size_t step, const int8_t* const* taps) {
  const size_t paired = loops->two != NULL ? pixels & ~1u : 0;
  if (paired != 0) loops->two(loops, input, output, paired, step, taps);
  if (paired != pixels) {
    loops->one(loops, input + paired * step, output + paired * loops->channels, pixels - paired,
               step, taps);
  }
}

/* The output may be trailing the input. `lowest` is at or below all that the first pixel reads. */
TKT_INLINE void tkt_mve_run(const tkt_mve_loops* loops, uintptr_t input, int8_t* output,
                            size_t pixels, size_t step, const int8_t* const* taps,
                            uintptr_t lowest) {
  const uintptr_t gap = lowest - (uintptr_t)output;
  if (gap < pixels * loops->channels && loops->two != NULL) {
    tkt_mve_run_close(loops, input, output, pixels, step, taps, gap);
  } else {
    tkt_mve_run_apart(loops, input, output, pixels, step, taps);
  }
}

/* It defines KERNEL_stacked, which has its scratch on the stack. */
#define TKT_MVE_STACKED(kernel)                                                     \
  TKT_KERNEL int kernel##_stacked(const kernel##_params* p, const tkp_call* call) { \
    const int8_t* scratch[48];                                                      \
    void* const buffers[] = {(void*)scratch};                                       \
    const tkp_call own = {call->inputs, call->outputs,   buffers,                   \
                          NULL,         call->first_row, call->end_row};            \
    return kernel(p, &own);                                                         \
  }

/* The compiler must not make a call of memset from a loop of these. */
TKT_INLINE void tkt_mve_skip_row(const int8_t* volatile* row) { *row = NULL; }

/* It finds the rows under the window of output row y, with NULL for padding. It returns the first
 * that is none, or NULL. */
TKT_APART const int8_t* tkt_mve_find_rows(const tkt_window* w, const tkp_call* call, int32_t batch,
                                          int32_t y, const int8_t** rows) {
  const int8_t* const data = (const int8_t*)call->inputs->data;
  const size_t row_bytes = (size_t)w->columns.input * (size_t)w->input_channels;
  const size_t ring_bytes = row_bytes * (size_t)call->inputs->ring_rows;
  const int32_t dilation = w->rows.dilation;
  const int32_t height = w->rows.input;
  const int8_t** const end = rows + w->rows.taps;
  const int8_t* first = NULL;
  int32_t at = y * w->rows.stride - w->rows.padding;
  for (; at < 0 && rows != end; at += dilation) tkt_mve_skip_row(rows++);
  if (at < height && rows != end) {
    first = tkt_input_row(w, call, batch, at);
    size_t offset = (size_t)(first - data);
    do {
      *rows++ = data + offset;
      offset = tk_ring_advance(offset, row_bytes * (size_t)dilation, ring_bytes);
      at += dilation;
    } while (rows != end && at < height);
  }
  while (rows != end) tkt_mve_skip_row(rows++);
  return first;
}

#endif
