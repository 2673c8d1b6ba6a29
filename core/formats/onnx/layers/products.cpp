#include "core/formats/onnx/layers/followers.hpp"
#include "core/formats/onnx/layers/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::layers {
namespace {

/// Returns a constant as a bias, if adding it to a result of this rank adds the same to each row.
std::optional<Value> as_bias(Builder& builder, const Value& addend, std::size_t rank,
                             std::int64_t units) {
  const bool is_row =
      addend.rank() != 0 && addend.shape.back() == units && addend.elements() == units;
  if (!addend.is_constant() || addend.rank() > rank || (!is_row && addend.elements() != 1))
    return {};
  return expand(builder, builder.reshape(addend, {addend.elements()}), {units});
}

Value scaled(Builder& builder, const Value& value, float factor) {
  if (factor == 1) return value;
  if (value.type != ElementType::float32)
    throw Refusal("alpha and beta must be 1, but for float32");
  return arithmetic(builder, OpCode::MUL, value, scalar(value.type, factor));
}

Value dense_with_followers(Node& node, const Value& input, Weighting layer) {
  check_layer_types(input, layer.weights);
  if (input.rank() != 0)
    layer = with_followers(node, input, std::move(layer), {input.rank(), input.rank() - 1});
  return dense(node.builder(), input, layer.weights, layer.bias, layer.activation, node.result());
}

}  // namespace

Values mat_mul(Node& node) {
  Builder& builder = node.builder();
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (!b.is_constant() || b.rank() != 2) return {matrix_product(builder, a, b, node.result())};
  return {dense_with_followers(node, a, {builder.transpose(b, {1, 0}), {}})};
}

Values gemm(Node& node) {
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  const bool swaps_a = node.flag("transA");
  const bool swaps_b = node.flag("transB");
  Builder& builder = node.builder();
  Value a = node.input(0);
  if (swaps_a && a.rank() > 1) a = with_matrices_transposed(builder, a);
  const Value weights =
      builder.transpose(node.input(1), swaps_b ? Permutation{0, 1} : Permutation{1, 0});
  check_layer_types(a, weights);
  Value c = node.optional_input(2);
  c = c.is_absent() || beta == 0 ? Value() : scaled(builder, c, beta);

  const auto bias = c.is_absent() ? c : as_bias(builder, c, a.rank(), weights.shape[0]);
  if (weights.is_constant() && bias)
    return {dense_with_followers(node, a, {scaled(builder, weights, alpha), *bias})};
  if (a.is_quantized() && !c.is_absent())
    throw Refusal(
        "a quantised Gemm with C needs constant weights, and one value of C for each output");
  const Value product =
      scaled(builder, matrix_product(builder, a, builder.transpose(weights, {1, 0}), node.result()),
             alpha);
  if (broadcast_together(c.shape, product.shape) != product.shape)
    throw InputError("its C is ", type_and_shape(c), ", which does not suit ",
                     type_and_shape(product));
  return {c.is_absent() ? product : arithmetic(builder, OpCode::ADD, product, c)};
}

}  // namespace toolkit::onnx::layers
