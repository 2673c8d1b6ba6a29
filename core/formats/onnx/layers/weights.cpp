#include "core/formats/onnx/layers/weights.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/formats/onnx/layers/steps.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/held_order.hpp"
#include "core/formats/onnx/values/rearrange.hpp"
#include "core/formats/onnx/values/refusal.hpp"

namespace toolkit::onnx::layers {
namespace {

/// Takes the last axis as these `pieces`, and puts them in this order.
Value with_last_axis_reordered(Builder& builder, const Value& value, const Extents& pieces,
                               const Permutation& order) {
  Extents shape = value.shape;
  shape.pop_back();
  Permutation p = identity_permutation(shape.size());
  for (const std::int64_t piece : order) p.push_back(std::ssize(shape) + piece);
  shape.insert(shape.end(), pieces.begin(), pieces.end());
  return builder.reshape(builder.transpose(builder.reshape(value, shape), p), value.shape);
}

/// Swaps the last two axes if they are held so. Returns whether it did.
bool take_as_held(Builder& builder, Value& matrices) {
  if (builder.is_in_order(matrices)) return false;
  const Value swapped = with_matrices_transposed(builder, matrices);
  if (!builder.is_in_order(swapped)) return false;
  matrices = swapped;
  return true;
}

}  // namespace

Value with_matrices_transposed(Builder& builder, const Value& matrices) {
  Permutation p = identity_permutation(matrices.rank());
  std::swap(p.end()[-1], p.end()[-2]);
  return builder.transpose(matrices, p);
}

void check_layer_types(const Value& input, const Value& weights) {
  require_reals(input);
  require_reals(weights);
  require_elements(input);
  require_elements(weights);
  if (input.is_quantized() != weights.is_quantized())
    throw Refusal("only one of its operands is quantised");
}

Value bias_for(Builder& builder, const Value& input, const Value& weights, Value bias,
               std::int64_t channels) {
  const ElementType type = input.is_quantized() ? ElementType::int32 : ElementType::float32;
  if (bias.is_absent()) bias = expand(builder, scalar(type, 0), {channels});
  if (bias.type != type || bias.shape != Extents{channels}) {
    throw InputError("its bias is ", type_and_shape(bias), ", but must be ",
                     type_and_shape(Value{type, {channels}}));
  }
  if (!input.is_quantized()) return bias;
  Quantization products = scales_of_sums(input, weights);
  if (bias.is_quantized() &&
      (!std::ranges::equal(bias.quantization.scales, products.scales, is_close) ||
       bias.quantization.zero_points != products.zero_points)) {
    throw Refusal("its bias does not have the scale of its input times that of its weights");
  }
  bias.quantization = std::move(products);
  return bias;
}

Value dense(Builder& builder, Value input, Value weights, const Value& bias,
            std::int64_t activation, const std::optional<Encoding>& result) {
  check_layer_types(input, weights);
  if (input.rank() == 0 || weights.rank() != 2 || input.shape.back() != weights.shape[1])
    throw InputError(type_and_shape(input), " does not suit the weights ", type_and_shape(weights));
  if (weights.quantization.scales.size() > 1 && weights.quantization.axis != 0)
    throw Refusal("its weights have a scale for each input, not for each output");
  const auto axes = input.runs.empty() ? std::nullopt : runs_by_axis(input.runs, input.shape);
  if (axes && axes->back().size() > 1 && weights.is_constant()) {
    const Extents pieces = extents_of(axes->back());
    const Permutation order = order_in_memory(axes->back());
    input = with_last_axis_reordered(builder, input, pieces, order);
    weights = with_last_axis_reordered(builder, weights, pieces, order);
  }
  HeldOrder rows(builder, {input});
  rows.put_last(input.rank() - 1);
  input = rows.enter(input);
  Extents shape = input.shape;
  shape.back() = weights.shape[0];
  const Value output = builder.add(
      OpCode::FULLY_CONNECTED,
      {input, weights, bias_for(builder, input, weights, bias, weights.shape[0])},
      {{{"fused_activation_function", activation}, {"keep_num_dims", input.rank() > 2 ? 1 : 0}}},
      result);
  return rows.leave(builder.reshape(output, shape));
}

Value matrix_product(Builder& builder, const Value& left, const Value& right,
                     const std::optional<Encoding>& result) {
  check_layer_types(left, right);
  Value a = left.rank() == 1 ? builder.reshape(left, {1, left.shape[0]}) : left;
  Value b = right.rank() == 1 ? builder.reshape(right, {right.shape[0], 1}) : right;
  if (a.rank() == 0 || b.rank() == 0 || a.shape.back() != b.shape.end()[-2])
    throw InputError(type_and_shape(left), " and ", type_and_shape(right), " cannot be multiplied");
  Value output;
  if (b.is_constant() && b.rank() == 2) {
    output = dense(builder, a, builder.transpose(b, {1, 0}), {}, 0, result);
  } else {
    if (a.quantization.scales.size() > 1 || b.quantization.scales.size() > 1)
      throw Refusal("only a matrix of weights on the right may have a scale for each channel");
    if (std::max(a.rank(), b.rank()) > 5) throw Refusal("more than five axes are not supported");
    const bool swaps_a = take_as_held(builder, a);
    const bool swaps_b = take_as_held(builder, b);
    output = builder.add(OpCode::BATCH_MATMUL, {a, b},
                         {{{"adj_x", swaps_a ? 1 : 0}, {"adj_y", swaps_b ? 1 : 0}}}, result);
  }
  Extents shape = output.shape;
  if (left.rank() == 1) shape.erase(shape.end() - 2);
  if (right.rank() == 1) shape.pop_back();
  return builder.reshape(output, shape);
}

}  // namespace toolkit::onnx::layers
