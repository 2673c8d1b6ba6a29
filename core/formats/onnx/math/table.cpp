#include "core/formats/onnx/math/table.hpp"

namespace toolkit::onnx::math {

OperatorTable table() {
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"Add", add},
      {"Cast", cast_to},
      {"Clip", clip},
      {"Div", divide},
      {"Equal", equal},
      {"Mul", multiply},
      {"Relu", relu},
      {"Softmax", softmax},
      {"Sub", subtract},
      {"Where", where},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::math
