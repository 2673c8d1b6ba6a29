#include "core/quant/hybrid.hpp"

#include <algorithm>

namespace toolkit {

bool is_hybrid(const Subgraph& subgraph, const Operator& op) {
  const auto mixes = [&](std::size_t features, std::size_t weights) {
    if (std::max(features, weights) >= op.inputs.size() || op.inputs[features] == kNoTensor ||
        op.inputs[weights] == kNoTensor) {
      return false;
    }
    const ElementType stored = subgraph.tensors[op.inputs[weights]].type;
    return subgraph.tensors[op.inputs[features]].type == ElementType::float32 &&
           (stored == ElementType::int8 || stored == ElementType::uint8 ||
            stored == ElementType::int4);
  };
  switch (op.code) {
    case OpCode::CONV_2D:
    case OpCode::DEPTHWISE_CONV_2D:
    case OpCode::FULLY_CONNECTED:
    case OpCode::BATCH_MATMUL:
    case OpCode::SVDF:
      return mixes(0, 1);
    case OpCode::TRANSPOSE_CONV:
      return mixes(2, 1);
    case OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM:
      return mixes(0, 4);  // No kind of LSTM lacks the output gate's weights.
    default:
      return false;
  }
}

}  // namespace toolkit
