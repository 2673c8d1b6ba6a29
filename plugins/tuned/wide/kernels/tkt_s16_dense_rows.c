/* This is a 16-bit dense layer whose input comes in by rows. The weights of each row are padded on
 * their own. */
#include "tkt_s16.h"

typedef struct tkt_s16_dense_rows_params {
  tkt_s16_matrix matrix;
  int32_t rows;
  int32_t row_size;
  int32_t is_deep; /* The accumulator holds 64 bits for each unit, and not 32. */
} tkt_s16_dense_rows_params;

TKT_INLINE void tkt_s16_accumulate(const tkt_s16_dense_rows_params* p, tkt_s16_job* job,
                                   int32_t start, void* accumulator) {
  const tkt_s16_matrix* m = &p->matrix;
  int32_t sums[TKT_S16_TILE];
  for (int32_t first = 0; first < m->channels; first += TKT_S16_TILE) {
    const int32_t count = tkt_min(m->channels - first, TKT_S16_TILE);
    tkt_s16_sum(m, job, 1, start, first, count, sums);
    for (int32_t i = 0; i < count; ++i) {
      if (p->is_deep) {
        int64_t* const total = (int64_t*)accumulator + first + i;
        *total = (start != 0 ? *total : 0) + sums[i];
      } else {
        int32_t* const total = (int32_t*)accumulator + first + i;
        *total = tkp_wrapping_add(start != 0 ? *total : 0, sums[i]);
      }
    }
  }
}

TKT_KERNEL int tkt_s16_dense_rows(const tkt_s16_dense_rows_params* p, const tkp_call* call) {
  const tkt_s16_matrix* m = &p->matrix;
  const int32_t row_depth = m->depth / p->rows;
  tkt_s16_job job;
  for (int32_t y = call->first_row; y < call->end_row; ++y) {
    const int8_t* const row = (const int8_t*)tkp_row(call->inputs, y, 2 * (size_t)p->row_size);
    for (int32_t start = 0; start < row_depth; start += TKT_S16_SLICE) {
      job.depth = tkt_min(row_depth - start, TKT_S16_SLICE);
      job.inputs[0] = row + 2 * (ptrdiff_t)start;
      tkt_s16_accumulate(p, &job, y * row_depth + start, call->accumulator);
    }
  }
  if (call->end_row != p->rows) return 0;
  int16_t* const output = (int16_t*)call->outputs->data;
  const tkt_s16_tile tile = {
      (const int32_t*)call->accumulator, output, 0, m->channels, 1, m->channels, m->channels};
  if (!p->is_deep) tkt_s16_finish(&m->scaling, &tile);
  for (int32_t unit = 0; p->is_deep && unit < m->channels; ++unit) {
    output[unit] =
        tkt_s16_rescale_exactly(&m->scaling, (const tkt_s16_exact*)m->scaling.exact + unit,
                                ((const int64_t*)call->accumulator)[unit]);
  }
  return 0;
}
