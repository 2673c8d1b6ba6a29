#include "core/formats/onnx/quantised/table.hpp"

namespace toolkit::onnx::quantised {

OperatorTable table() {
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"QLinearConv", linear_conv},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::quantised
