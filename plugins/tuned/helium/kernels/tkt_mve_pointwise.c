/* This is a 1x1 convolution without padding, which reads its input in place. */
#include "tkt_mve.h"

typedef struct tkt_mve_pointwise_params {
  tkt_mve_loops loops;
  int32_t rows; /* These two are the output's. */
  size_t columns;
  size_t step;
  size_t input_row_bytes;
  int32_t row_stride;
  int32_t is_even; /* `step` also leads from the last pixel of a row to the first of the next. */
  int32_t batches;
  size_t batch_bytes; /* They are the input's. */
} tkt_mve_pointwise_params, tkt_mve_pointwise_rows_params;

/* It counts the rows from y on that lie one after the other, up to `most`. */
TKT_INLINE int32_t tkt_mve_rows_in_line(const tkp_operand* operand, int32_t y, int32_t most) {
  if (operand->ring_rows == 0) return most;
  return tkt_min(operand->ring_rows - tk_ring_slot(y, operand->first_row, operand->ring_rows),
                 most);
}

/* This is for a range of rows, which has one batch. */
TKT_KERNEL int tkt_mve_pointwise_rows(const tkt_mve_pointwise_params* p, const tkp_call* call) {
  int32_t y = call->first_row;
  do {
    const uintptr_t input = (uintptr_t)tkp_row(call->inputs, y * p->row_stride, p->input_row_bytes);
    int8_t* const output = (int8_t*)tkp_row(call->outputs, y, p->columns * p->loops.channels);
    int32_t rows = 1;
    if (y + 1 != call->end_row && p->is_even) {
      rows = tkt_mve_rows_in_line(call->inputs, y, call->end_row - y);
      rows = tkt_mve_rows_in_line(call->outputs, y, rows);
    }
    tkt_mve_run(&p->loops, input, output, (size_t)rows * p->columns, p->step, NULL, input);
    y += rows;
  } while (y < call->end_row);
  return 0;
}

TKT_KERNEL int tkt_mve_pointwise(const tkt_mve_pointwise_params* p, const tkp_call* call) {
  const int32_t rows = p->is_even ? p->rows : 1;
  const size_t pixels = (size_t)rows * p->columns;
  int8_t* output = (int8_t*)call->outputs->data;
  for (int32_t batch = 0; batch < p->batches; ++batch) {
    uintptr_t input = (uintptr_t)call->inputs->data + (size_t)batch * p->batch_bytes;
    for (int32_t y = 0; y < p->rows; y += rows) {
      tkt_mve_run(&p->loops, input, output, pixels, p->step, NULL, input);
      input += (size_t)p->row_stride * p->input_row_bytes;
      output += pixels * p->loops.channels;
    }
  }
  return 0;
}
