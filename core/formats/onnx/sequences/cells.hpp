// One step of each recurrent layer.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::sequences {

struct GateFunction {
  std::string_view name;
  float alpha = 0;
  float beta = 0;
};

/// Returns the node's functions, or else the `usual` ones for each direction.
std::vector<GateFunction> gate_functions(Node& node, const proto::Names& usual,
                                         std::int64_t directions);

/// Holds one direction of a layer. The weights have the gates in ONNX's order.
struct Cell {
  Value input_weights;
  Value state_weights;
  Value input_bias;  // It includes the state's, but for a GRU that resets after the product.
  Value state_bias;  // It is absent otherwise.
  Value peepholes;   // They may be absent.
  std::span<const GateFunction> functions;
};

/// Takes the features and the states as matrices with a row for each batch, and returns the next
/// states. The first is the step's output.
using CellStep = Values(Builder& builder, const Cell& cell, const Value& features,
                        const Values& states);

CellStep rnn_step, gru_step, lstm_step;

}  // namespace toolkit::onnx::sequences
