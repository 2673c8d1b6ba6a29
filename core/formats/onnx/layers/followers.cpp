#include "core/formats/onnx/layers/followers.hpp"

#include <algorithm>
#include <cmath>

#include "core/formats/onnx/layers/normalisation.hpp"
#include "core/formats/onnx/nodes/activation.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/held_order.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::layers {
namespace {

std::optional<Affine> affine_of_normalisation(Node& follower, std::int64_t count) {
  for (std::size_t i = 1; i <= 4; ++i) {
    const auto operand = follower.known_input(i);
    if (!operand || operand->shape != Extents{count} || operand->type != ElementType::float32)
      return {};
  }
  if (follower.output_count() > 1) return {};
  return batch_affine(follower, count);
}

std::optional<Affine> affine_of_arithmetic(Node& follower, std::int64_t count,
                                           ChannelAxis channels) {
  Builder& builder = follower.builder();
  const bool is_constant_first = follower.known_input(0).has_value();
  const auto operand = follower.known_input(is_constant_first ? 0 : 1);
  if (!operand || operand->type != ElementType::float32 || operand->rank() > channels.rank)
    return {};
  const std::int64_t length = with_rank(builder, *operand, channels.rank).shape[channels.axis];
  if (length != operand->elements() || (length != 1 && length != count)) return {};
  const Value list = expand(builder, builder.reshape(*operand, {length}), {count});
  const auto number = [](double value) { return scalar(ElementType::float32, value); };
  if (follower.is("Add")) return Affine{{}, list};
  if (follower.is("Mul")) return Affine{list, {}};
  if (is_constant_first) return {};
  if (follower.is("Sub")) return Affine{{}, arithmetic(builder, OpCode::SUB, number(0), list)};
  return Affine{arithmetic(builder, OpCode::DIV, number(1), list), {}};
}

std::optional<Affine> affine_of(Node& follower, std::int64_t count, ChannelAxis channels) {
  if (follower.is("BatchNormalization") && channels.axis == 1)
    return affine_of_normalisation(follower, count);
  if (follower.is("Add") || follower.is("Sub") || follower.is("Mul") || follower.is("Div"))
    return affine_of_arithmetic(follower, count, channels);
  return {};
}

/// An infinite factor would make NaN of a weight that is zero.
bool is_finite_or_absent(const Value& constant) {
  return constant.is_absent() ||
         std::ranges::all_of(reals_of(constant), [](double x) { return std::isfinite(x); });
}

Value with_filters_scaled(Builder& builder, const Value& weights, const Value& factors) {
  builder.reserve(weights.shape, sizeof(float));
  const std::vector<double> each = reals_of(factors);
  std::vector<double> numbers = reals_of(weights);
  const std::size_t filter_size = numbers.size() / each.size();
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] *= each[i / filter_size];
  Value scaled = real_constant(weights.type, weights.shape, numbers);
  scaled.name = weights.name;
  return scaled;
}

}  // namespace

Weighting with_followers(Node& node, const Value& input, Weighting layer, ChannelAxis channels) {
  if (input.type != ElementType::float32) return layer;
  Builder& builder = node.builder();
  const std::int64_t count = layer.weights.shape[0];
  layer.bias = bias_for(builder, input, layer.weights, layer.bias, count);
  Value factors;
  while (layer.weights.is_constant() && layer.bias.is_constant()) {
    auto follower = node.next();
    const auto affine = follower ? affine_of(*follower, count, channels) : std::nullopt;
    if (!affine || !is_finite_or_absent(affine->factor) || !is_finite_or_absent(affine->offset) ||
        !node.absorb(*follower)) {
      break;
    }
    layer.bias = apply(builder, layer.bias, *affine);
    factors = factors.is_absent() ? affine->factor : apply(builder, factors, {affine->factor, {}});
  }
  if (!factors.is_absent()) layer.weights = with_filters_scaled(builder, layer.weights, factors);
  layer.activation = take_activation(node, input);
  return layer;
}

}  // namespace toolkit::onnx::layers
