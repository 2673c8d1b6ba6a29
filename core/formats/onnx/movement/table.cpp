#include "core/formats/onnx/movement/table.hpp"

namespace toolkit::onnx::movement {

OperatorTable table() {
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"Concat", concat},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Expand", expand_to},
      {"Flatten", flatten},
      {"Gather", gather_along},
      {"Identity", identity},
      {"If", branch},
      {"Range", range},
      {"Reshape", reshape},
      {"Shape", shape_of},
      {"Slice", slice_of},
      {"Squeeze", squeeze},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::movement
