#include "plugins/portable/operators/layer_parts.hpp"

#include <cfloat>

namespace toolkit::plugins::portable {

bool is_quantized_type(const sdk::Tensor& tensor) {
  return (kEightBit | Types{TK_INT16}).has(tensor.type());
}

void require_features(const sdk::Tensor& tensor) {
  if (!is_quantized_type(tensor)) return;
  require_one_scale(tensor);
  require(tensor.type() != TK_INT16 || tensor.zero_point() == 0,
          "int16 tensors must have a zero point of 0");
}

void require_weights(const sdk::Tensor& weights, Types types) {
  require_type(weights, types, "the weights");
  require(weights.elements() > 0, "the weights are empty");
}

sdk::FixedPoint checked_factor(double real, int max_shift) {
  require(real >= 0 && real < std::ldexp(1 - 0x1p-30, max_shift),
          "its scales are out of proportion");
  return sdk::to_fixed_point(real);
}

std::pair<float, float> real_activation_range(const sdk::Operator& op) {
  return real_activation_range(op.options().integer("fused_activation_function"));
}

std::pair<float, float> real_activation_range(std::int64_t activation) {
  // They go in the order NONE, RELU, RELU_N1_TO_1 and RELU6.
  constexpr std::pair<float, float> kRanges[] = {
      {-FLT_MAX, FLT_MAX}, {0, FLT_MAX}, {-1, 1}, {0, 6}};
  require(activation >= 0 && activation < std::ssize(kRanges),
          "its fused activation must be a RELU, or none");
  return kRanges[activation];
}

void require_modest_window(const Window& window) {
  for (const WindowAxis& axis : {window.rows, window.columns}) {
    const std::uint64_t reach = product({std::max(axis.input, axis.output) + 1, axis.stride}) +
                                product({axis.taps + 1, axis.dilation});
    require(reach + axis.padding <= INT32_MAX, "its window reaches too far");
  }
  require(window.columns.dilation * window.input_channels <= INT32_MAX,
          "its window reaches too far");
}

void accumulate_rows(sdk::Kernel& kernel, std::int64_t bytes) {
  kernel.rows = TK_ROWS_ACCUMULATE;
  kernel.accumulator_size = bytes;
}

}  // namespace toolkit::plugins::portable
