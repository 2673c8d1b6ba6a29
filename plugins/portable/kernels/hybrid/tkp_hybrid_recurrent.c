#include <string.h>

#include "../layers/tkp_gates.h"
#include "tkp_levels.h"

/* It moves every filter's history on by a step. The sums gather in the newest places. */
TKP_INLINE void tkp_advance_histories(const tkp_hybrid_svdf_params* p, const void* weights,
                                      const float* x, tkp_slot* histories) {
  const int32_t filters = p->units * p->rank;
  const tkp_sums sums = {weights, 0, p->depth, 1, filters, histories + p->memory - 1, p->memory};
  const tkp_range range = tkp_range_of(x, 1, p->depth, p->is_asymmetric);
  memmove(histories, histories + 1, (size_t)(filters * p->memory - 1) * sizeof *histories);
  tkp_clear_sums(&sums);
  tkp_add_products(&sums, 0, &range, x, 1, p->depth);
  for (ptrdiff_t filter = 0; filter < filters; ++filter) {
    tkp_slot* newest = sums.slots + filter * p->memory;
    const float sum = (float)newest->sum;
    newest->real = sum * (range.scale * p->feature_scale);
  }
}

int tkp_hybrid_svdf(const tkp_hybrid_svdf_params* p, const tkp_call* call) {
  const float* bias = (const float*)call->inputs[3].data;
  tkp_slot* history = (tkp_slot*)call->inputs[4].data;
  float* output = (float*)call->outputs->data;
  for (ptrdiff_t batch = 0; batch < p->batches; ++batch) {
    const int8_t* by_time = (const int8_t*)call->inputs[2].data;
    tkp_advance_histories(p, call->inputs[1].data,
                          (const float*)call->inputs->data + batch * p->depth, history);
    for (int32_t unit = 0; unit < p->units; ++unit) {
      float total = 0;
      for (int32_t filter = 0; filter < p->rank; ++filter) {
        float part = 0;
        for (int32_t i = 0; i < p->memory; ++i)
          part += (float)*by_time++ * p->time_scale * history++->real;
        total += part;
      }
      if (bias != NULL) total += bias[unit];
      *output++ = tkp_clamp_f32(total, p->real_least, p->real_most);
    }
  }
  return 0;
}

/* This is one of a step's two inputs: the features, or the hidden state. */
typedef struct tkp_lstm_levels {
  tkp_range range;
  const int8_t* levels;
  int32_t count;
} tkp_lstm_levels;

TKP_INLINE tkp_lstm_levels tkp_lstm_levels_of(const float* x, int32_t count, int32_t is_asymmetric,
                                              int8_t* room) {
  const tkp_lstm_levels result = {tkp_range_of(x, 1, count, is_asymmetric), room, count};
  tkp_store_levels(&result.range, x, 1, count, room);
  return result;
}

/* It returns what one of the eight matrices adds to a unit's gate. */
TKP_APART float tkp_hybrid_gate_part(const tkp_hybrid_lstm_params* p, const tkp_operand* inputs,
                                     int matrix, const tkp_lstm_levels* x, int32_t unit) {
  const tkp_total none = {0, 0, 0};
  const void* weights = inputs[TKP_LSTM_INPUT_WEIGHTS + matrix].data;
  const tkp_total total =
      tkp_dot(none, tkp_run_at(TKP_KIND_S8, x->levels, 0, 1, -x->range.zero_point),
              tkp_run_at(TKP_KIND_S8, weights, unit * x->count, 1, 0), x->count);
  return (float)total.narrow * (p->scales[matrix] * x->range.scale);
}

/* The old hidden state is quantised where it lies, and the new one gathers in the output. */
TKP_INLINE void tkp_hybrid_lstm_step(const tkp_hybrid_lstm_params* p, const tkp_call* call,
                                     ptrdiff_t batch, ptrdiff_t position) {
  const tkp_operand* inputs = call->inputs;
  float* hidden = (float*)inputs[TKP_LSTM_HIDDEN].data + batch * p->units;
  float* cells = (float*)inputs[TKP_LSTM_CELL].data + batch * p->units;
  float* output = (float*)call->outputs->data + position * p->units;
  const tkp_lstm_levels x =
      tkp_lstm_levels_of((const float*)inputs->data + position * p->depth, p->depth,
                         p->is_asymmetric, (int8_t*)call->scratch[0]);
  const tkp_lstm_levels h = tkp_lstm_levels_of(hidden, p->units, p->is_asymmetric, (int8_t*)hidden);
  for (int32_t unit = 0; unit < p->units; ++unit) {
    tkp_total gates[TKP_LSTM_GATES];
    for (int gate = 0; gate < TKP_LSTM_GATES; ++gate) {
      gates[gate].real = ((const float*)inputs[TKP_LSTM_BIASES + gate].data)[unit] +
                         tkp_hybrid_gate_part(p, inputs, gate, &x, unit) +
                         tkp_hybrid_gate_part(p, inputs, TKP_LSTM_GATES + gate, &h, unit);
    }
    output[unit] = tkp_real_unit(p->real_cell_limit, gates, cells + unit);
  }
  memcpy(hidden, output, (size_t)p->units * sizeof *hidden);
}

int tkp_hybrid_lstm(const tkp_hybrid_lstm_params* p, const tkp_call* call) {
  for (ptrdiff_t batch = 0; batch < p->batches; ++batch) {
    for (ptrdiff_t step = 0; step < p->steps; ++step) {
      tkp_hybrid_lstm_step(p, call, batch,
                           p->time_major ? step * p->batches + batch : batch * p->steps + step);
    }
  }
  return 0;
}
