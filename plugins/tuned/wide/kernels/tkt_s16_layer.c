/* This is a 16-bit convolution or dense layer. It takes two neighbouring pixels at a time. A window
 * that is not one run in the image is gathered into scratch first. */
#include "tkt_s16.h"

/* This is a row of the output, and what its windows meet. */
typedef struct tkt_s16_row {
  tkt_descent descent;
  tkt_span span;
  const int8_t* input; /* It is the first row of the image under the windows. */
  int16_t* output;
  int8_t* patches;
} tkt_s16_row;

typedef struct tkt_s16_layer_params tkt_s16_layer_params;

typedef void tkt_s16_multiplier(const tkt_s16_layer_params* p, const tkt_s16_row* row);

/* It returns the inputs of pixel x, which it may have put at `patch`. */
typedef const int8_t* tkt_s16_gatherer(const tkt_window* w, const tkt_s16_row* row, int32_t x,
                                       int8_t* patch);

struct tkt_s16_layer_params {
  tkt_window window;
  tkt_s16_matrix matrix;
  int32_t sum_step; /* A pixel takes this much of a tile that several share. */
  tkt_s16_multiplier* multiply;
  tkt_s16_gatherer* gather; /* It is NULL for windows of one tap. */
};

/* It gives the job the inputs of pixel x and the next, if there is one. It returns how many. */
TKT_INLINE int32_t tkt_s16_aim(const tkt_s16_layer_params* p, const tkt_s16_row* row, int32_t x,
                               tkt_s16_job* job) {
  const tkt_window* w = &p->window;
  const int has_next = x + 1 < w->columns.output;
  if (p->gather == NULL) {
    const ptrdiff_t step = (ptrdiff_t)w->columns.stride * w->input_channels;
    job->inputs[0] = row->input + x * step;
    if (has_next) job->inputs[1] = job->inputs[0] + step;
  } else {
    job->inputs[0] = p->gather(w, row, x, row->patches);
    if (has_next)
      job->inputs[1] = p->gather(w, row, x + 1, row->patches + 2 * (ptrdiff_t)p->matrix.depth);
  }
  return 1 + has_next;
}

TKT_APART void tkt_s16_multiply(const tkt_s16_layer_params* p, const tkt_s16_row* row) {
  const tkt_s16_matrix* m = &p->matrix;
  int32_t sums[2 * TKT_S16_TILE];
  tkt_s16_job job;
  job.depth = m->depth;
  tkt_s16_tile tile = {sums, row->output, 0, 0, 0, TKT_S16_TILE, m->channels};
  for (int32_t x = 0; x < p->window.columns.output; x += 2) {
    tile.output = row->output + (ptrdiff_t)x * m->channels;
    tile.pixels = tkt_s16_aim(p, row, x, &job);
    for (tile.first = 0; tile.first < m->channels; tile.first += TKT_S16_TILE) {
      tile.channels = tkt_min(m->channels - tile.first, TKT_S16_TILE);
      tkt_s16_sum(m, &job, tile.pixels, 0, tile.first, tile.channels, sums);
      tkt_s16_finish(&m->scaling, &tile);
    }
  }
}

/* This one is for at most half a tile of channels. It rescales several pairs at once: the even
 * pixels' sums lie in one tile, and the odd ones' in the next. */
TKT_APART void tkt_s16_multiply_narrow(const tkt_s16_layer_params* p, const tkt_s16_row* row) {
  const tkt_s16_matrix* m = &p->matrix;
  const int32_t groups = ((m->channels - 1) >> m->lane_bits) + 1;
  const int32_t sum_step = p->sum_step;
  int32_t sums[2 * TKT_S16_TILE];
  tkt_s16_job job;
  job.depth = m->depth;
  job.weights = m->packed;
  job.group_skip = 0;
  tkt_s16_tile tile = {sums, row->output, 0, m->channels, 0, sum_step, 2 * m->channels};
  for (int32_t x = 0; x < p->window.columns.output;) {
    const int32_t start = x;
    const int32_t end = tkt_min(x + TKT_S16_TILE / sum_step * 2, p->window.columns.output);
    for (int32_t* pair = sums; x < end; x += 2, pair += sum_step) {
      tkt_s16_products* const loop = m->loops[tkt_s16_aim(p, row, x, &job) - 1];
      job.sums = pair;
      job.groups = groups;
      loop(&job);
    }
    for (int32_t odd = 0; odd < 2 && start + odd < end; ++odd) {
      tile.sums = sums + (ptrdiff_t)odd * TKT_S16_TILE;
      tile.output = row->output + (ptrdiff_t)(start + odd) * m->channels;
      tile.pixels = (end - start + 1 - odd) >> 1;
      tkt_s16_finish(&m->scaling, &tile);
    }
  }
}

/* It adds up slices, for a few channels at a time. */
TKT_INLINE void tkt_s16_multiply_slices(const tkt_s16_matrix* m, tkt_s16_job* job, int32_t pixels,
                                        int16_t* output) {
  enum { kChannels = 8 };
  const int8_t* const inputs[2] = {job->inputs[0], job->inputs[pixels - 1]};
  const tkt_s16_exact* const exact = (const tkt_s16_exact*)m->scaling.exact;
  int32_t sums[TKT_S16_TILE + kChannels];
  int64_t totals[2][kChannels];
  for (int32_t first = 0; first < m->channels; first += kChannels) {
    const int32_t count = tkt_min(m->channels - first, kChannels);
    for (int32_t start = 0; start < m->depth; start += TKT_S16_SLICE) {
      job->depth = tkt_min(m->depth - start, TKT_S16_SLICE);
      job->inputs[0] = inputs[0] + 2 * (ptrdiff_t)start;
      job->inputs[1] = inputs[1] + 2 * (ptrdiff_t)start;
      tkt_s16_sum(m, job, pixels, start, first, count, sums);
      for (int32_t i = 0; i < pixels; ++i) {
        for (int32_t c = 0; c < count; ++c) {
          totals[i][c] = (start != 0 ? totals[i][c] : 0) + sums[i * TKT_S16_TILE + c];
        }
      }
    }
    for (int32_t i = 0; i < pixels; ++i) {
      for (int32_t c = 0; c < count; ++c) {
        output[i * m->channels + first + c] =
            tkt_s16_rescale_exactly(&m->scaling, exact + first + c, totals[i][c]);
      }
    }
  }
}

/* This one is for sums that need 64 bits. */
TKT_APART void tkt_s16_multiply_deep(const tkt_s16_layer_params* p, const tkt_s16_row* row) {
  for (int32_t x = 0; x < p->window.columns.output; x += 2) {
    tkt_s16_job job;
    const int32_t pixels = tkt_s16_aim(p, row, x, &job);
    tkt_s16_multiply_slices(&p->matrix, &job, pixels,
                            row->output + (ptrdiff_t)x * p->matrix.channels);
  }
}

/* It copies a run from each row under the window. */
TKT_INLINE void tkt_s16_copy_runs(const tkt_s16_row* row, const int8_t* from, int8_t* to,
                                  int32_t patch_row, int32_t bytes) {
  const tkt_descent descent = row->descent;
  for (int32_t left = row->span.taps;; from = tkt_descend(&descent, from), to += patch_row) {
    tkt_s16_copy(to, from, bytes);
    if (--left == 0) return;
  }
}

TKT_APART const int8_t* tkt_s16_gather_any(const tkt_window* w, const tkt_s16_row* row, int32_t x,
                                           int8_t* patch) {
  const tkt_span columns = tkt_span_of(&w->columns, x);
  const int32_t pixel_bytes = w->input_channels;
  const int32_t patch_row = w->columns.taps * pixel_bytes;
  if (row->span.taps != w->rows.taps || columns.taps != w->columns.taps) {
    /* The patch has room for a last whole word. It is volatile so that no memset is called. */
    volatile uint32_t* word = TKT_AS(uint32_t*, patch);
    for (int32_t left = w->rows.taps * patch_row; left > 0; left -= 4) *word++ = 0;
  }
  const int32_t runs = w->columns.dilation == 1 ? 1 : columns.taps;
  for (int32_t run = 0; run < runs; ++run) {
    tkt_s16_copy_runs(
        row,
        row->input + (ptrdiff_t)(columns.first_input + run * w->columns.dilation) * pixel_bytes,
        patch + (row->span.skipped * patch_row + (columns.skipped + run) * pixel_bytes), patch_row,
        w->columns.dilation == 1 ? columns.taps * pixel_bytes : pixel_bytes);
  }
  return patch;
}

/* This one is for windows that are not dilated along the rows. */
TKT_APART const int8_t* tkt_s16_gather(const tkt_window* w, const tkt_s16_row* row, int32_t x,
                                       int8_t* patch) {
  if (x < w->first_inner || x >= w->end_inner || row->span.taps != w->rows.taps) {
    return tkt_s16_gather_any(w, row, x, patch);
  }
  const int8_t* const from =
      row->input + (ptrdiff_t)(x * w->columns.stride - w->columns.padding) * w->input_channels;
  if (w->rows.taps == 1) return from;
  const int32_t bytes = w->columns.taps * w->input_channels;
  tkt_s16_copy_runs(row, from, patch, bytes, bytes);
  return patch;
}

TKT_KERNEL int tkt_s16_layer(const tkt_s16_layer_params* p, const tkp_call* call) {
  const tkt_window* w = &p->window;
  const int32_t end_row = tkp_end_row(call, w->rows.output);
  tkt_s16_row row;
  tkt_aim_descent(&row.descent, call->inputs, w->columns.input * w->input_channels,
                  w->rows.dilation);
  row.patches = p->gather != NULL ? (int8_t*)call->scratch[0] : NULL;
  for (int32_t batch = 0; batch < w->batches; ++batch) {
    for (int32_t y = call->first_row; y < end_row; ++y) {
      row.span = tkt_span_of(&w->rows, y);
      row.input = tkt_input_row(w, call, batch, row.span.first_input);
      row.output = TKT_AS(int16_t*, tkt_output_row(w, 2 * p->matrix.channels, call, batch, y));
      p->multiply(p, &row);
    }
  }
  return 0;
}
