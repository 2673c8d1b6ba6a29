/* These find the rows and pixels under a layer's window, for the kernels of any core. */
#ifndef TKT_LAYER_H
#define TKT_LAYER_H

#include "plugins/tuned/kernels/tkt_base.h"

/* Tap k of output i reads input i x stride - padding + k x dilation. */
typedef struct tkt_axis {
  int32_t input;
  int32_t output;
  int32_t taps;
  int32_t stride;
  int32_t dilation;
  int32_t padding;
} tkt_axis;

typedef struct tkt_window {
  int32_t batches;
  tkt_axis rows;
  tkt_axis columns;
  int32_t input_channels;
  /* Output columns [first_inner, end_inner) read no padding at their sides. */
  int32_t first_inner;
  int32_t end_inner;
  /* This is the input's zero point, repeated. It is read in place of padding, so that one bias with
   * the input's offset folded in holds for all pixels. */
  const int8_t* blank;
} tkt_window;

TKT_INLINE int tkt_is_inside(const tkt_axis* axis, int32_t at) {
  return (uint32_t)at < (uint32_t)axis->input;
}

TKT_INLINE const int8_t* tkt_input_row(const tkt_window* w, const tkp_call* call, int32_t batch,
                                       int32_t y) {
  return (const int8_t*)tkp_row(call->inputs, batch * w->rows.input + y,
                                (size_t)w->columns.input * (size_t)w->input_channels);
}

/* It finds the rows under the window of output row y, with NULL for padding. It returns whether
 * there is any. */
TKT_INLINE int tkt_find_rows(const tkt_window* w, const tkp_call* call, int32_t batch, int32_t y,
                             const int8_t** rows) {
  const int32_t top = y * w->rows.stride - w->rows.padding;
  int32_t at = top;
  for (int32_t i = 0; i < w->rows.taps; ++i, at += w->rows.dilation) {
    rows[i] = tkt_is_inside(&w->rows, at) ? tkt_input_row(w, call, batch, at) : NULL;
  }
  return top < 0 || at - w->rows.dilation >= w->rows.input;
}

/* It points at the pixels under the window of output column x, and at `blank` for padding. The
 * window's rows are NULL for padding. */
TKT_APART void tkt_aim_taps(const tkt_window* w, const int8_t* const* rows, int32_t x,
                            const int8_t** taps) {
  const int8_t* const* const end_row = rows + w->rows.taps;
  const int8_t* const blank = w->blank;
  const int32_t width = w->columns.taps;
  const int32_t step = w->columns.dilation * w->input_channels;
  const int32_t first = (x * w->columns.stride - w->columns.padding) * w->input_channels;
  const uint32_t row_bytes = (uint32_t)(w->columns.input * w->input_channels);
  do {
    const int8_t** const end = taps + width;
    const int8_t* const row = *rows;
    const uint32_t limit = row != NULL ? row_bytes : 0;
    int32_t at = first;
    do {
      *taps++ = (uint32_t)at < limit ? row + at : blank;
      at += step;
    } while (taps != end);
  } while (++rows != end_row);
}

/* It counts how many pixels from x on, up to `most`, are inner ones. The count is below 1 if x is
 * not. */
TKT_INLINE int32_t tkt_inner_pixels(const tkt_window* w, int32_t x, int32_t most) {
  return x < w->first_inner ? 0 : tkt_min(w->end_inner - x, most);
}

TKT_INLINE int8_t* tkt_output_row(const tkt_window* w, int32_t channels, const tkp_call* call,
                                  int32_t batch, int32_t y) {
  return (int8_t*)tkp_row(call->outputs, batch * w->rows.output + y,
                          (size_t)w->columns.output * (size_t)channels);
}

#endif
