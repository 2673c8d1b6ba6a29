#include "core/formats/onnx/layers/table.hpp"

namespace toolkit::onnx::layers {

OperatorTable table() {
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"Conv", conv},
      {"Gemm", gemm},
      {"MatMul", mat_mul},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::layers
