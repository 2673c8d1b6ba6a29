#include "plugins/reference/one.hpp"

#include <algorithm>
#include <string_view>

#include "plugins/reference/svdf.hpp"
#include "toolkit/support/types.hpp"

namespace toolkit::plugins {
namespace {

/// A given build of ONE may leave some of these out.
// clang-format off
constexpr std::string_view kOperators[] = {
    "ABS", "ADD", "ARG_MAX", "AVERAGE_POOL_2D", "BATCH_MATMUL", "BATCH_TO_SPACE_ND", "BROADCAST_TO",
    "CAST", "CONCATENATION", "CONV_2D", "COS", "CUMSUM", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE",
    "DEQUANTIZE", "DIV", "ELU", "EQUAL", "EXP", "EXPAND_DIMS", "FILL", "FLOOR", "FLOOR_DIV",
    "FLOOR_MOD", "FULLY_CONNECTED", "GATHER", "GELU", "GREATER", "GREATER_EQUAL", "GRU",
    "HARD_SWISH", "IF", "INSTANCE_NORM", "L2_NORMALIZATION", "L2_POOL_2D", "LEAKY_RELU", "LESS",
    "LESS_EQUAL", "LOCAL_RESPONSE_NORMALIZATION", "LOG", "LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR",
    "LOGISTIC", "LOG_SOFTMAX", "MAXIMUM", "MAX_POOL_2D", "MEAN", "MINIMUM", "MIRROR_PAD", "MUL",
    "NEG", "NOT_EQUAL", "ONE_HOT", "PACK", "PAD", "PADV2", "POW", "PRELU", "QUANTIZE", "REDUCE_MAX",
    "REDUCE_PROD", "RELU", "RELU6", "RELU_0_TO_1", "RESHAPE", "RESIZE_BILINEAR",
    "RESIZE_NEAREST_NEIGHBOR", "REVERSE_V2", "RMS_NORM", "ROPE", "RSQRT", "SELECT", "SELECT_V2",
    "SHAPE", "SIN", "SLICE", "SOFTMAX", "SPACE_TO_BATCH_ND", "SPACE_TO_DEPTH", "SPLIT", "SPLIT_V",
    "SQRT", "SQUARE", "SQUARED_DIFFERENCE", "SQUEEZE", "STRIDED_SLICE", "SUB", "SUM", "SVDF", "TANH",
    "TILE", "TRANSPOSE", "TRANSPOSE_CONV", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNPACK", "WHILE"};
// clang-format on

}  // namespace

sdk::Answer one_reference(const sdk::Operator& op) {
  if (std::ranges::count(kOperators, op.name()) == 0)
    return sdk::unsupported("ONE has no kernel for it");
  sdk::Kernel kernel{.name = "reference"};
  if (op.name() == "SVDF") {
    if (is_hybrid(op)) return sdk::unsupported("ONE plans no float32 input with 8-bit weights");
    kernel.buffers = svdf_scratch(op);
  }
  return kernel;
}

}  // namespace toolkit::plugins
