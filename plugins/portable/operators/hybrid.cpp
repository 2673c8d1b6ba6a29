#include "plugins/portable/operators/hybrid.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace toolkit::plugins::portable {
namespace {

bool is_symmetric(const sdk::Tensor& tensor) {
  return std::ranges::all_of(tensor.zero_points(), [](std::int64_t point) { return point == 0; });
}

/// A pruned channel may have the scale 0.
std::vector<float> checked_scales(const sdk::Tensor& tensor) {
  const auto scales = tensor.scales();
  require(!scales.empty(), "its integer weights have no scale, or one for each block",
          "quantise them by tensor or by channel");
  expect(
      std::ranges::all_of(scales, [](float scale) { return std::isfinite(scale) && scale >= 0; }),
      "a scale of its weights is negative, or no number");
  return {scales.begin(), scales.end()};
}

auto decoding_layer(const sdk::Operator& op, NamedKernel<tkp_decode_params> function,
                    const sdk::Tensor& stored, std::size_t line_axes, std::vector<float> scales) {
  const Extents shape = extents_of(stored);
  auto layer = TKP_LAYER(op, "tkp_decode.c", tkp_decode_params, function);
  TKP_SET(layer, is_packed, stored.type() == TK_INT4 ? 1 : 0);
  TKP_SET(layer, lines, elements_of(shape, 0, line_axes));
  TKP_SET(layer, length, elements_of(shape, line_axes));
  TKP_SET(layer, scale_count, std::ssize(scales));
  TKP_SET(layer, scales, std::move(scales));
  return layer;
}

}  // namespace

std::vector<float> hybrid_scales(const sdk::Tensor& weights, std::int64_t channels) {
  std::vector<float> scales = checked_scales(weights);
  require(is_symmetric(weights), "weights for float32 features must have a zero point of 0",
          "quantise them symmetrically");
  require(scales.size() == 1 || std::ssize(scales) == channels,
          channels == 1 ? "each tensor of weights must have a single scale"
                        : "the weights must have one scale, or one for each output channel");
  return scales;
}

bool quantizes_asymmetrically(const sdk::Operator& op) {
  if (op.name() == "DEPTHWISE_CONV_2D" || op.name() == "TRANSPOSE_CONV") return true;
  if (op.name() != "CONV_2D") return op.options().flag("asymmetric_quantize_inputs");
  const auto scales = op.input(1).scales();
  return op.input(1).dim(3) != op.input(0).dim(3) ||
         std::ranges::adjacent_find(scales, std::not_equal_to()) != scales.end();
}

LayerPointer build_hybrid_embedding(const sdk::Operator& op) {
  const sdk::Tensor table = op.input(1);
  require_type(table, kHybridWeights, "the table");
  Extents shape = extents_of(op.input(0));
  shape.insert(shape.end(), table.shape().begin() + std::min(table.rank(), 1), table.shape().end());
  expect_shape(op.output(), shape);
  require(table.scales().size() <= 1 || table.raw().quantized_axis == 0,
          "the table must have one scale, or one for each row");
  auto layer = decoding_layer(op, TKP_KERNEL(tkp_decode_embedding), table, 1,
                              hybrid_scales(table, table.dim(0)));
  TKP_SET(layer, lookups, op.input(0).elements());
  return layer;
}

LayerPointer build_weight_decoding(const sdk::Operator& op) {
  const sdk::Tensor input = op.input(0);
  require_type(input, kHybridWeights, "an input with several scales");
  expect_shape(op.output(), extents_of(input));
  std::size_t line_axes = 0;
  if (input.scales().size() > 1) {
    line_axes = 1 + axis_index(input.raw().quantized_axis, input.shape().size());
    expect(std::ssize(input.scales()) == input.shape()[line_axes - 1],
           "the input must have one scale, or one for each channel");
  }
  auto layer =
      decoding_layer(op, TKP_KERNEL(tkp_decode_all), input, line_axes, checked_scales(input));
  TKP_SET(layer, is_unsigned, input.type() == TK_UINT8 ? 1 : 0);
  const Extents points(input.zero_points().begin(), input.zero_points().end());
  expect(std::ranges::min(points) >= INT8_MIN && std::ranges::max(points) <= UINT8_MAX,
         "a zero point of its input is out of range");
  if (!is_symmetric(input)) TKP_SET(layer, zero_points, narrowed(points));
  return layer;
}

}  // namespace toolkit::plugins::portable
