/* This is a fully connected layer whose input comes in by rows. */
#include "tkt_thumb_matrix.h"

typedef struct tkt_thumb_dense_rows_params {
  tkt_thumb_matrix matrix;
  int32_t row_size;
} tkt_thumb_dense_rows_params;

TKT_KERNEL int tkt_thumb_dense_rows(const tkt_thumb_dense_rows_params* p, const tkp_call* call) {
  const tkt_thumb_matrix* m = &p->matrix;
  uint32_t* const totals = (uint32_t*)call->accumulator;
  for (int32_t y = call->first_row; y < call->end_row; ++y) {
    const int8_t* const row = (const int8_t*)tkp_row(call->inputs, y, (size_t)p->row_size);
    const tkt_runs runs = {&row, &row + 1, p->row_size};
    const uint32_t addend = (uint32_t)tkt_thumb_addend(m, &runs);
    for (int32_t channel = 0; channel < m->channels;) {
      uint32_t sums[8];
      const int32_t count =
          tkt_thumb_channels(m, &runs, channel, (ptrdiff_t)y * p->row_size, 8, sums);
      for (int32_t i = 0; i < count; ++i, ++channel) {
        totals[channel] = (y != 0 ? totals[channel] : 0) + sums[i] + addend;
      }
    }
  }
  if (call->end_row * p->row_size == m->depth) {
    tkt_stage stage = m->stage;
    stage.output = (int8_t*)call->outputs->data;
    stage.count = m->channels;
    m->finish(&stage, totals);
  }
  return 0;
}
