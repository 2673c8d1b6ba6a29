#include "plugins/reference/tflm_quantization.hpp"

#include <algorithm>
#include <cmath>

#include "toolkit/support/operands.hpp"

namespace toolkit::plugins::tflm {

bool has_quantized_type(const sdk::Tensor& tensor) {
  return (kEightBit | Types{TK_INT16}).has(tensor.type());
}

std::int64_t widest_offset(const sdk::Tensor& tensor) {
  const std::int64_t half = tensor.type() == TK_INT16 ? 32768 : 128;
  const std::int64_t centred = tensor.zero_point() - (tensor.type() == TK_UINT8 ? half : 0);
  return std::max(half + centred, half - 1 - centred);
}

void require_single_scale(const sdk::Tensor& tensor, const std::string& which) {
  if (!has_quantized_type(tensor)) return;
  require(!tensor.scales().empty(), which + " has no scale, or one for each block",
          "quantise it with a single scale");
  require(tensor.scales().size() == 1,
          which + " has a scale for each channel, but TFLM reads only the first",
          "quantise it with a single scale");
}

void require_single_scales(const sdk::Operator& op) {
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    if (op.has_input(i)) require_single_scale(op.input(i), "input " + std::to_string(i));
  }
  require_single_scale(op.output(), "the output");
}

void require_same_quantization(const sdk::Tensor& a, const sdk::Tensor& b,
                               const std::string& which) {
  require(a.scale() == b.scale() && a.zero_point() == b.zero_point(),
          which + " must have the same scale and zero point", kRequantiseApart);
}

void require_symmetric_int16(const sdk::Operator& op) {
  if (op.input(0).type() != TK_INT16) return;
  bool centred = op.output().zero_point() == 0;
  for (std::size_t i = 0; i < op.input_count(); ++i) centred &= op.input(i).zero_point() == 0;
  require(centred, "int16 tensors must have zero point 0", kQuantiseAgain);
}

void require_output_scale(const sdk::Operator& op, std::int64_t steps, std::int64_t zero_point,
                          float tolerance) {
  const float error = std::abs(op.output().scale() * static_cast<float>(steps) - 1);
  require(error <= tolerance && op.output().zero_point() == zero_point,
          "the output must have scale 1/" + std::to_string(steps) + " and zero point " +
              std::to_string(zero_point),
          kRequantiseApart);
}

void require_rescalable(double largest, double factor) {
  int shift = 0;
  std::frexp(factor, &shift);
  require(std::isfinite(factor) && std::ldexp(largest, shift) <= 0x1p31,
          "the output's scale is so small beside the input's that TFLM's 32 bits overflow",
          kQuantiseAgain);
}

void require_summable(std::int64_t count, std::int64_t largest) {
  require(count <= INT32_MAX / largest,
          "TFLM's 32-bit sum of " + std::to_string(count) + " values can overflow",
          "reduce in two steps");
}

}  // namespace toolkit::plugins::tflm
