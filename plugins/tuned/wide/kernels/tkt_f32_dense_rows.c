/* This is a float32 dense layer whose input comes in by rows. */
#include "tkt_f32.h"

typedef struct tkt_f32_dense_rows_params {
  const float* packed;
  const float* biases;
  int32_t rows;
  int32_t row_size;
  int32_t units;
  int32_t first_group;
  int32_t row_bytes; /* These are one group's weights for one row. */
  float least;
  float most;
  tkt_f32_loop* loop;
} tkt_f32_dense_rows_params;

TKT_KERNEL int tkt_f32_dense_rows(const tkt_f32_dense_rows_params* p, const tkp_call* call) {
  float* const sums = (float*)call->accumulator;
  for (int32_t unit = 0; call->first_row == 0 && unit < p->units; ++unit) sums[unit] = 0.0f;
  tkt_f32_job job;
  tkt_aim_descent(&job.descent, call->inputs, 4 * p->row_size, 1);
  job.input = (const int8_t*)tkp_row(call->inputs, call->first_row, 4 * (size_t)p->row_size);
  job.output = (int8_t*)call->accumulator;
  job.blocks = job.runs = 1;
  job.weights = (const int8_t*)p->packed + (ptrdiff_t)call->first_row * p->row_bytes;
  job.first_group = p->first_group;
  job.rows = call->end_row - call->first_row;
  job.length = p->row_size;
  job.row_skip = job.input_step = job.run_skip = 0;
  job.group_skip = (p->rows - job.rows) * p->row_bytes;
  job.output_step = 4 * p->units;
  p->loop(&job);
  if (call->end_row != p->rows) return 0;
  float* const output = (float*)call->outputs->data;
  for (int32_t unit = 0; unit < p->units; ++unit) {
    output[unit] = tkt_f32_clamp(sums[unit] + p->biases[unit], p->least, p->most);
  }
  return 0;
}
