/* Each unit is finished before the next begins, so nothing needs scratch. */
#include "tkp_recurrent.h"

#include <string.h>

#include "../tkp_sigmoid.h"
#include "tkp_gates.h"
#include "tkp_products.h"

static const tkp_total tkp_zero_total = {0, 0, 0};

/* It saturates to int8 or int16. */
TKP_INLINE int32_t tkp_saturated(tkp_kind kind, int32_t x) {
  return kind == TKP_KIND_S8 ? tkp_clamp(x, INT8_MIN, INT8_MAX)
                             : tkp_clamp(x, INT16_MIN, INT16_MAX);
}

/* It moves one filter's history on by a step, and weighs it. */
TKP_INLINE tkp_total tkp_svdf_filter(tkp_kind kind, tkp_kind state_kind, const tkp_svdf_params* p,
                                     const tkp_operand* inputs, int32_t batch, int32_t filter) {
  const size_t bytes = tkp_kind_bytes(state_kind);
  const int32_t first = (batch * p->units * p->rank + filter) * p->memory;
  char* history = (char*)inputs[4].data + (size_t)first * bytes;
  tkp_total newest = tkp_dot(tkp_zero_total,
                             tkp_run_at(kind, inputs[0].data, batch * p->depth, 1, p->input_offset),
                             tkp_run_at(kind, inputs[1].data, filter * p->depth, 1, 0), p->depth);
  if (kind != TKP_KIND_F32) {
    /* Saturating before the zero point is added lets the sum wrap, as it does in TFLM. */
    newest.narrow =
        p->state_zero_point +
        tkp_saturated(state_kind, tkp_rescale(newest.narrow, p->state_multiplier, p->state_shift));
  }
  memmove(history, history + bytes, (size_t)(p->memory - 1) * bytes);
  tkp_put_total(state_kind, history, p->memory - 1, newest);
  return tkp_dot(tkp_zero_total, tkp_run_at(state_kind, history, 0, 1, -p->state_zero_point),
                 tkp_run_at(state_kind, inputs[2].data, filter * p->memory, 1, 0), p->memory);
}

TKP_INLINE void tkp_svdf(tkp_kind state_kind, const tkp_svdf_params* p, const tkp_call* call) {
  const tkp_kind kind = state_kind == TKP_KIND_F32 ? TKP_KIND_F32 : TKP_KIND_S8;
  const void* bias = call->inputs[3].data;
  for (int32_t batch = 0; batch < p->batches; ++batch) {
    for (int32_t unit = 0; unit < p->units; ++unit) {
      tkp_total total =
          bias != NULL ? tkp_get_total(tkp_sum_kind(kind), bias, unit) : tkp_zero_total;
      for (int32_t filter = unit * p->rank; filter < (unit + 1) * p->rank; ++filter) {
        total = tkp_add_totals(total,
                               tkp_svdf_filter(kind, state_kind, p, call->inputs, batch, filter));
      }
      if (kind == TKP_KIND_F32) {
        total.real = tkp_clamp_f32(total.real, p->real_least, p->real_most);
      } else {
        const int32_t scaled = tkp_rescale(total.narrow, p->output_multiplier, p->output_shift);
        total.narrow = tkp_saturated(kind, tkp_wrapping_add(scaled, p->output_offset));
      }
      tkp_put_total(kind, call->outputs->data, batch * p->units + unit, total);
    }
  }
}

TKP_TYPED_KERNEL(tkp_svdf_f32, tkp_svdf_params, tkp_svdf, TKP_KIND_F32)
TKP_TYPED_KERNEL(tkp_svdf_s8, tkp_svdf_params, tkp_svdf, TKP_KIND_S8)
TKP_TYPED_KERNEL(tkp_svdf_s8_state16, tkp_svdf_params, tkp_svdf, TKP_KIND_S16)

/* It returns what one of the eight matrices adds to a unit's gate. The first four bring the
 * biases. */
TKP_INLINE tkp_total tkp_gate_part(tkp_kind kind, const tkp_lstm_params* p,
                                   const tkp_operand* inputs, int matrix, tkp_run x, int32_t unit) {
  const int32_t depth = matrix < TKP_LSTM_GATES ? p->depth : p->units;
  tkp_total total =
      tkp_dot(tkp_zero_total, x,
              tkp_run_at(tkp_weight_kind(kind), inputs[TKP_LSTM_INPUT_WEIGHTS + matrix].data,
                         unit * depth, 1, p->filter_offsets[matrix]),
              depth);
  if (matrix < TKP_LSTM_GATES) {
    total = tkp_add_totals(
        total, tkp_get_total(tkp_sum_kind(kind), inputs[TKP_LSTM_BIASES + matrix].data, unit));
  }
  if (kind == TKP_KIND_F32) return total;
  total.narrow = tkp_saturated(
      TKP_KIND_S16, kind == TKP_KIND_S8
                        ? tkp_rescale(total.narrow, p->multipliers[matrix], p->shifts[matrix])
                        : tkp_rescale_wide(total.wide, p->multipliers[matrix], p->shifts[matrix]));
  return total;
}

/* It updates a unit's cell, and returns its hidden state. */
TKP_APART int32_t tkp_integer_unit(const tkp_lstm_params* p, const tkp_total* gates,
                                   int16_t* cell) {
  int32_t opened[TKP_LSTM_GATES]; /* They are in Q0.15. */
  for (int gate = 0; gate < TKP_LSTM_GATES; ++gate) {
    const int32_t x = 3 * tkp_saturated(TKP_KIND_S16, gates[gate].narrow);
    opened[gate] = gate == TKP_CELL_GATE ? tkp_tanh_q15(x) : tkp_sigmoid_q15(x);
  }
  /* This multiplies by 2^-15. */
  const int32_t kept = tkp_rescale(opened[TKP_FORGET_GATE] * *cell, 1 << 30, -14);
  const int32_t added = tkp_rescale(opened[TKP_INPUT_GATE] * opened[TKP_CELL_GATE],
                                    p->cell_multiplier, p->cell_shift);
  *cell = (int16_t)tkp_clamp(tkp_saturated(TKP_KIND_S16, kept) + tkp_saturated(TKP_KIND_S16, added),
                             p->cell_least, p->cell_most);
  const int32_t finer = p->cell_bits - 12;
  const int32_t x = finer > 0 ? (3 * *cell + (1 << (finer - 1))) >> finer : *cell * (3 << -finer);
  return tkp_wrapping_add(
      tkp_rescale(tkp_tanh_q15(x) * opened[TKP_OUTPUT_GATE], p->hidden_multiplier, p->hidden_shift),
      p->hidden_zero_point);
}

/* The new hidden state gathers in the output, since every unit reads all of the old one. */
TKP_INLINE void tkp_lstm_step(tkp_kind kind, const tkp_lstm_params* p, const tkp_call* call,
                              int32_t batch, int32_t position) {
  const size_t state_bytes = (size_t)p->units * tkp_kind_bytes(kind);
  void* hidden = (char*)call->inputs[TKP_LSTM_HIDDEN].data + (size_t)batch * state_bytes;
  void* output = (char*)call->outputs->data + (size_t)position * state_bytes;
  void* cells = call->inputs[TKP_LSTM_CELL].data;
  const tkp_run x = tkp_run_at(kind, call->inputs->data, position * p->depth, 1, p->input_offset);
  const tkp_run h = tkp_run_at(kind, hidden, 0, 1, -p->hidden_zero_point);
  for (int32_t unit = 0; unit < p->units; ++unit) {
    const int32_t cell = batch * p->units + unit;
    tkp_total gates[TKP_LSTM_GATES];
    for (int gate = 0; gate < TKP_LSTM_GATES; ++gate) {
      gates[gate] =
          tkp_add_totals(tkp_gate_part(kind, p, call->inputs, gate, x, unit),
                         tkp_gate_part(kind, p, call->inputs, TKP_LSTM_GATES + gate, h, unit));
    }
    if (kind == TKP_KIND_F32) {
      ((float*)output)[unit] = tkp_real_unit(p->real_cell_limit, gates, (float*)cells + cell);
    } else {
      tkp_put(kind, output, unit,
              tkp_saturated(kind, tkp_integer_unit(p, gates, (int16_t*)cells + cell)));
    }
  }
  memcpy(hidden, output, state_bytes);
}

TKP_INLINE void tkp_lstm(tkp_kind kind, const tkp_lstm_params* p, const tkp_call* call) {
  for (int32_t batch = 0; batch < p->batches; ++batch) {
    for (int32_t step = 0; step < p->steps; ++step) {
      tkp_lstm_step(kind, p, call, batch,
                    p->time_major ? step * p->batches + batch : batch * p->steps + step);
    }
  }
}

TKP_TYPED_KERNEL(tkp_lstm_f32, tkp_lstm_params, tkp_lstm, TKP_KIND_F32)
TKP_TYPED_KERNEL(tkp_lstm_s8, tkp_lstm_params, tkp_lstm, TKP_KIND_S8)
TKP_TYPED_KERNEL(tkp_lstm_s16, tkp_lstm_params, tkp_lstm, TKP_KIND_S16_WIDE)
