// The forms of the layers with weights.
#include <algorithm>
#include <cmath>

#include "core/formats/onnx/quantised/encodings.hpp"
#include "core/formats/onnx/quantised/forms.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::quantised {
namespace {

struct LayerAxes {
  std::size_t input;    // The sums run along this axis of the input,
  std::size_t weights;  // and along this one of the weights.
  std::size_t outputs;  // The weights may have a scale for each place on this one.
};

/// Returns each weight less its zero point.
Extents centred(const Builder& builder, const Value& weights) {
  builder.reserve(weights.shape, 1);
  const ScaleIndex index(weights.shape, weights.quantization);
  Extents numbers = integers_of(weights);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] -= weights.quantization.zero_points[index(i)];
  return numbers;
}

std::int64_t terms_of_int8(const Extents& numbers) {
  std::int64_t terms = 1;
  for (const std::int64_t number : numbers) {
    while (number > terms * INT8_MAX || number < terms * INT8_MIN) ++terms;
  }
  return terms;
}

/// Returns int8 weights without zero points, in which each along `axis` has become `terms` that
/// add up to it.
Value split_weights(const Builder& builder, const Value& weights, Extents numbers, std::size_t axis,
                    std::int64_t terms) {
  Extents shape = weights.shape;
  shape[axis] *= terms;
  builder.reserve(shape, 1);
  const auto inner = static_cast<std::size_t>(product_of(std::span(shape).subspan(axis + 1)));
  Extents parts;
  for (std::size_t first = 0; first < numbers.size(); first += inner) {
    for (std::int64_t left = terms; left > 0; --left) {
      for (std::int64_t& rest : std::span(numbers).subspan(first, inner))
        rest -= parts.emplace_back(rest / left);
    }
  }
  Value split = integer_constant(ElementType::int8, shape, parts);
  split.name = weights.name;
  split.quantization = weights.quantization;
  std::ranges::fill(split.quantization.zero_points, 0);
  return split;
}

Value repeated(Builder& builder, const Value& x, std::size_t axis, std::int64_t times) {
  builder.reserve({x.shape[axis], times}, sizeof(std::int64_t));
  Extents positions = identity_permutation(x.shape[axis] * times);
  for (std::int64_t& position : positions) position /= times;
  return gather(builder, x, axis, positions);
}

/// Returns the bias as the int32 that is added to the sums.
Value bias_in_sums(const Builder& builder, const Value& bias, const Quantization& sums) {
  if (bias.is_computed()) throw Refusal("its bias is computed");
  const std::size_t channels = sums.scales.size();
  if (channels != 1 && (bias.elements() != std::ssize(sums.scales) || bias.rank() == 0 ||
                        bias.shape.back() != bias.elements())) {
    throw Refusal("its bias does not have one value for each scale of its weights");
  }
  builder.reserve(bias.shape, sizeof(double));
  const Quantization own = bias.is_quantized() ? bias.quantization : Quantization{{1}, {0}};
  const ScaleIndex index(bias.shape, own);
  std::vector<double> numbers = reals_of(bias);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double steps = numbers[i] - static_cast<double>(own.zero_points[index(i)]);
    numbers[i] = std::nearbyint(steps * (double{own.scales[index(i)]} / sums.scales[i % channels]));
    if (std::isnan(numbers[i]) || numbers[i] < INT32_MIN || numbers[i] > INT32_MAX)
      throw Refusal("its bias is too large for sums of 32 bits");
  }
  Value value = real_constant(ElementType::int32, bias.shape, numbers);
  value.name = bias.name;
  return value;
}

/// TFLite's int8 weights have no zero point, and its uint8 weights have one scale. Returns what
/// the user should know, if the weights are not the former.
std::string_view settle_weights(IntegerLayer& layer, const LayerAxes& axes) {
  Builder& builder = layer.builder();
  Value& x = layer.operands[0];
  Value& weights = layer.operands[1];
  const Extents zeros = moved_to(ElementType::int8, weights.encoding()).quantization.zero_points;
  const bool is_symmetric = std::ranges::count(zeros, 0) == std::ssize(zeros);
  const Extents numbers =
      is_symmetric || weights.is_computed() ? Extents() : centred(builder, weights);
  const std::int64_t terms = terms_of_int8(numbers);
  if (!is_symmetric && zeros.size() == 1 && (terms > 1 || weights.is_computed())) {
    x = moved_to(builder, ElementType::uint8, x);
    weights = moved_to(builder, ElementType::uint8, weights);
    return "is a uint8 layer, which TFLM does not run, since its weights have a zero point";
  }
  x = moved_to(builder, ElementType::int8, x);
  weights = is_symmetric ? moved_to(builder, ElementType::int8, weights)
                         : split_weights(builder, weights, numbers, axes.weights, terms);
  if (terms == 1) return {};
  x = repeated(builder, x, axes.input, terms);
  return "reads each input more than once, since its weights have a zero point for each channel";
}

Values weighted(IntegerLayer& layer, const LayerAxes& axes) {
  const Value& x = layer.activation(0);
  if (layer.operands.size() < 2 || !layer.operands[1].is_quantized())
    throw Refusal("its weights are not quantised");
  const Value& weights = layer.operands[1];
  if (axes.input >= x.rank() || weights.rank() < 2) throw InputError("an operand has too few axes");
  if (weights.quantization.scales.size() > 1 &&
      weights.quantization.axis != static_cast<std::int32_t>(axes.outputs))
    throw Refusal("its weights have scales along another axis than the outputs");
  const Encoding& wanted = layer.wanted();
  if (layer.operands.size() > 2 && !layer.operands[2].is_absent()) {
    layer.operands[2] =
        bias_in_sums(layer.builder(), layer.operands[2], scales_of_sums(x, weights));
  }
  const std::string_view remark = settle_weights(layer, axes);
  const Value result = layer.convert(moved_to(layer.operands[0].type, wanted));
  if (!remark.empty())
    layer.node.note(cat(layer.node.description(), " ", remark, ". Quantise the weights to int8."));
  return {result};
}

}  // namespace

Values convolution(IntegerLayer& layer) { return weighted(layer, {1, 1, 0}); }

Values transposed_convolution(IntegerLayer& layer) { return weighted(layer, {1, 0, 1}); }

Values general_product(IntegerLayer& layer) {
  const bool swaps_a = layer.node.flag("transA");
  const bool swaps_b = layer.node.flag("transB");
  return weighted(layer, {swaps_a ? 0U : 1U, swaps_b ? 1U : 0U, swaps_b ? 0U : 1U});
}

Values product(IntegerLayer& layer) {
  const Value& b = layer.operand(1);
  if (b.is_constant() && b.rank() == 2)
    return weighted(layer, {layer.operands[0].rank() - 1, 0, 1});
  layer.operands[1] = layer.int8_activation(1);
  return unary(layer);
}

}  // namespace toolkit::onnx::quantised
