/* This kernel sums each channel over a whole image, which may come in by rows. It then divides as a
 * pool does, or rescales as MEAN and SUM do. */
#ifndef TKP_MATH_H
#include "plugins/portable/kernels/tkp_math.h"
#endif
#include "plugins/tuned/reductions/kernels/tkt_sums.h"

typedef struct tkt_average_params tkt_average_params;
typedef void tkt_average_loop(const tkt_average_params* p, const char* x, int32_t pixels,
                              int32_t* sums, int is_first, char* output);

struct tkt_average_params {
  tkt_average_loop* loop;
  int32_t images;
  int32_t rows;
  int32_t columns;
  int32_t channels;
  int32_t pixel_bytes;
  int32_t bias; /* These four are for rescaling. */
  int32_t multiplier;
  int32_t shift;
  int32_t offset;
  int32_t least;
  int32_t most;
};

TKT_INLINE void tkt_finish_sums(int type, int rescales, const tkt_average_params* __restrict p,
                                const int32_t* sums, int32_t lanes, char* output) {
  const int32_t count = p->rows * p->columns;
  for (int32_t i = 0; i < lanes; ++i) {
    int32_t x = sums[i];
    if (rescales) {
      x = tkp_rescale(tkp_wrapping_add(x, p->bias), p->multiplier, p->shift);
      x = tkp_wrapping_add(x, p->offset);
    } else {
      x = (x + ((count >> 1) ^ (x >> 31)) - (x >> 31)) / count;
    }
    tkt_set_element(type, output, i, tkp_clamp(x, p->least, p->most));
  }
}

/* `sums` is null if these are all of the pixels, and `output` is null until the last of them. */
TKT_INLINE void tkt_average_pixels(int type, int rescales, const tkt_average_params* p,
                                   const char* x, int32_t pixels, int32_t* sums, int is_first,
                                   char* output) {
  const int32_t channels = p->channels, step = p->pixel_bytes, size = tkt_element_bytes(type);
  int32_t own_sums[8];
  for (int32_t first = 0; first < channels; first += 8) {
    int32_t* const group = sums != NULL ? sums + first : own_sums;
    const int32_t lanes = tkt_min(8, channels - first);
    if (lanes == 8) {
      if (is_first) tkt_clear_eight(group);
      tkt_add_eight(type, group, x + first * size, step, pixels);
    } else {
      for (int32_t i = 0; i < lanes; ++i) {
        group[i] =
            (is_first ? 0 : group[i]) + tkt_sum_of_one(type, x + (first + i) * size, step, pixels);
      }
    }
    if (output != NULL) tkt_finish_sums(type, rescales, p, group, lanes, output + first * size);
  }
}

#define TKT_AVERAGE_IMAGE(name, type, rescales)                                                  \
  TKT_APART void name(const tkt_average_params* p, const char* x, int32_t pixels, int32_t* sums, \
                      int is_first, char* output) {                                              \
    tkt_average_pixels(type, rescales, p, x, pixels, sums, is_first, output);                    \
  }

TKT_KERNEL int tkt_average(const tkt_average_params* p, const tkp_call* call) {
  const int32_t row_bytes = p->columns * p->pixel_bytes;
  char* const output = (char*)call->outputs->data;
  if (call->end_row == 0) {
    for (int32_t image = 0; image < p->images; ++image) {
      p->loop(p, (const char*)call->inputs->data + image * p->rows * row_bytes,
              p->rows * p->columns, NULL, 1, output + image * p->pixel_bytes);
    }
  }
  for (int32_t y = call->first_row; y < call->end_row; ++y) {
    p->loop(p, (const char*)tkp_row(call->inputs, y, (size_t)row_bytes), p->columns,
            (int32_t*)call->accumulator, y == 0, y == p->rows - 1 ? output : NULL);
  }
  return 0;
}

/* A row of a sequence is one pixel, so this takes as many at once as lie one after the other. */
typedef tkt_average_params tkt_average_band_params;

TKT_KERNEL int tkt_average_band(const tkt_average_params* p, const tkp_call* call) {
  const tkp_operand* const input = call->inputs;
  for (int32_t y = call->first_row, rows; y < call->end_row; y += rows) {
    const int32_t slot = tk_ring_slot(y, input->first_row, input->ring_rows);
    rows = call->end_row - y;
    if (input->ring_rows != 0) rows = tkt_min(rows, input->ring_rows - slot);
    p->loop(p, (const char*)input->data + (ptrdiff_t)slot * p->pixel_bytes, rows,
            (int32_t*)call->accumulator, y == 0,
            y + rows == p->rows ? (char*)call->outputs->data : NULL);
  }
  return 0;
}
