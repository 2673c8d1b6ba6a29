/* The walk of a window over an image, which convolutions and pools share. */
#ifndef TKP_WINDOW_H
#define TKP_WINDOW_H

#include "tkp_call.h"

/* Tap k of output i reads input i x stride - padding + k x dilation. */
typedef struct tkp_window_axis {
  int32_t input;
  int32_t output;
  int32_t taps;
  int32_t stride;
  int32_t dilation;
  int32_t padding;
} tkp_window_axis;

typedef struct tkp_window {
  int32_t batches;
  tkp_window_axis rows;
  tkp_window_axis columns;
  int32_t input_channels;
  int32_t output_channels;
} tkp_window;

/* The part of one window that lies inside the image. It may be empty. */
typedef struct tkp_patch {
  const char* data;  /* the patch's first column, in the lowest row of the buffer */
  size_t first_row;  /* bytes from there to its first row */
  size_t row_step;   /* bytes between its rows */
  size_t ring_bytes; /* rows wrap round here */
  int32_t rows;
  int32_t columns;
  int32_t first_tap; /* in the whole window, counted row by row */
} tkp_patch;

/* Computes all channels of one output pixel. */
typedef void tkp_pixel_function(const void* params, const tkp_call* call, const tkp_patch* patch,
                                void* output);

/* Calls `pixel` for each pixel of the call's rows, in address order. */
TKP_API int tkp_slide(const tkp_window* window, size_t element_bytes, tkp_pixel_function* pixel,
                      const void* params, const tkp_call* call);

/* In a transposed convolution, it returns the input that adds to an output by a tap, or -1. */
static inline int32_t tkp_transposed_source(const tkp_window_axis* axis, int32_t output,
                                            int32_t tap) {
  const int32_t start = output + axis->padding - tap * axis->dilation;
  if (start < 0 || start % axis->stride != 0) return -1;
  return start / axis->stride < axis->input ? start / axis->stride : -1;
}

/* Rows `first` onwards of an operand, as a patch of no rows or columns yet. */
static inline tkp_patch tkp_patch_at(const tkp_operand* operand, int32_t first, size_t row_bytes) {
  tkp_patch patch = {(const char*)operand->data, 0, row_bytes, SIZE_MAX, 0, 0, 0};
  patch.first_row = (size_t)((const char*)tkp_row(operand, first, row_bytes) - patch.data);
  if (operand->ring_rows != 0) patch.ring_bytes = (size_t)operand->ring_rows * row_bytes;
  return patch;
}

static inline size_t tkp_next_row(const tkp_patch* patch, size_t row) {
  return tk_ring_advance(row, patch->row_step, patch->ring_bytes);
}

#endif
