#include "core/formats/onnx/movement/table.hpp"

namespace toolkit::onnx::movement {

OperatorTable table() {
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"CenterCropPad", center_crop_pad},
      {"Compress", compress},
      {"Concat", concat},
      {"ConcatFromSequence", concat_from_sequence},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", depth_to_space},
      {"Dropout", dropout},
      {"Expand", expand_to},
      {"EyeLike", eye_like},
      {"Flatten", flatten},
      {"Gather", gather_along},
      {"GatherElements", gather_elements},
      {"GatherND", gather_tuples},
      {"Identity", identity},
      {"If", branch},
      {"Loop", loop},
      {"NonZero", non_zero},
      {"OneHot", one_hot},
      {"Pad", pad_of},
      {"Range", range},
      {"Reshape", reshape},
      {"ReverseSequence", reverse_sequence},
      {"Scan", scan},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_tuples},
      {"SequenceAt", sequence_at},
      {"SequenceConstruct", sequence_construct},
      {"SequenceEmpty", sequence_empty},
      {"SequenceErase", sequence_erase},
      {"SequenceInsert", sequence_insert},
      {"SequenceLength", sequence_length},
      {"Shape", shape_of},
      {"Size", size_of},
      {"Slice", slice_of},
      {"SpaceToDepth", space_to_depth},
      {"Split", split},
      {"SplitToSequence", split_to_sequence},
      {"Squeeze", squeeze},
      {"TensorScatter", scatter_into_cache},
      {"Tile", tile},
      {"TopK", top_k},
      {"Transpose", transpose},
      {"Trilu", triangle},
      {"Unsqueeze", unsqueeze},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::movement
