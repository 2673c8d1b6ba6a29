#include "core/formats/onnx/sequences/table.hpp"

namespace toolkit::onnx::sequences {

OperatorTable table() {
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"Attention", attention},
      {"GRU", gru},
      {"LSTM", lstm},
      {"RNN", rnn},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::sequences
