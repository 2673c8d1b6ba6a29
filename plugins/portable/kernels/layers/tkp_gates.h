/* This is the last part of a step of an LSTM with float32 states. */
#ifndef TKP_GATES_H
#define TKP_GATES_H

#include <math.h>

#include "../tkp_kind.h"

enum { TKP_INPUT_GATE, TKP_FORGET_GATE, TKP_CELL_GATE, TKP_OUTPUT_GATE };

TKP_INLINE float tkp_real_sigmoid(float x) { return 1 / (1 + expf(-x)); }

/* It updates a unit's cell, and returns its hidden state. */
TKP_INLINE float tkp_real_unit(float cell_limit, const tkp_total* gates, float* cell) {
  *cell = tkp_clamp_f32(
      tkp_real_sigmoid(gates[TKP_FORGET_GATE].real) * *cell +
          tkp_real_sigmoid(gates[TKP_INPUT_GATE].real) * tanhf(gates[TKP_CELL_GATE].real),
      -cell_limit, cell_limit);
  return tanhf(*cell) * tkp_real_sigmoid(gates[TKP_OUTPUT_GATE].real);
}

#endif
