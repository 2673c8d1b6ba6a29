// The operators that take a scale and a zero point after each operand: ONNX's QLinearConv and
// QLinearMatMul, and those that ONNX Runtime's quantiser writes in its QOperator form.
#include "core/formats/onnx/quantised/encodings.hpp"
#include "core/formats/onnx/quantised/forms.hpp"
#include "core/formats/onnx/quantised/operands.hpp"
#include "core/formats/onnx/quantised/table.hpp"
#include "core/formats/onnx/values/constants.hpp"

namespace toolkit::onnx::quantised {
namespace {

/// Reads the scales at input `first` and the zero points after them, for integers like `x`.
Encoding encoding_at(Node& node, std::size_t first, const Value& x, std::int64_t axis = 0) {
  require_type(x, {ElementType::int8, ElementType::uint8});
  const Value scales = node.constant_input(first);
  if (scales.elements() != 1 && (!x.is_constant() || scales.rank() != 1))
    throw Refusal("only constant weights may have several scales, in one list");
  const Value zero_points = node.has_input(first + 1) ? node.constant_input(first + 1) : Value();
  const auto encoding = read_encoding(node.builder(), x, scales, zero_points, axis);
  if (!encoding) throw Refusal("its scales must be positive");
  return *encoding;
}

/// Returns an input with the scales that follow it. Several run along `axis`.
Value scaled_input(Node& node, std::size_t index, std::optional<std::int64_t> axis = {}) {
  if (!axis && node.input(index + 1).elements() != 1)
    throw Refusal("input ", index, " must have one scale");
  return encoded_input(node, index,
                       encoding_at(node, index + 1, node.input(index), axis.value_or(0)));
}

Value in_float(Node& node, std::string_view type, Values operands, std::string_view reason) {
  for (Value& operand : operands) {
    if (operand.is_quantized()) operand = dequantized(node.builder(), operand);
  }
  note_float(node, reason);
  return node.convert_as(type, std::move(operands)).at(0);
}

/// The result's scale is at input `scale`. Without a zero point it has the type of input `like`.
Values convert_linear(Node& node, std::string_view type, const Values& operands, std::size_t scale,
                      std::size_t like = 0) {
  const ElementType made = node.input(node.has_input(scale + 1) ? scale + 1 : like).type;
  const Encoding encoding = encoding_at(node, scale, {.type = made});
  Value result;
  try {
    Node trial = node;
    IntegerLayer layer{trial, type, operands, moved_to(ElementType::int8, encoding)};
    result = form_of(type)(layer).at(0);
    node = std::move(trial);
  } catch (const Refusal& refusal) {
    result = in_float(node, type, operands, refusal.what());
  }
  return {give_integers(node, 0, made, with_steps_of(node.builder(), result, encoding))};
}

/// Returns an int32 bias, which may be absent, with the scales of the sums times `factor`.
Value summed_bias(Node& node, std::size_t index, const Value& x, const Value& weights,
                  float factor = 1) {
  if (!node.has_input(index)) return {};
  Value bias = node.constant_input(index);
  require_type(bias, {ElementType::int32});
  bias.quantization = scales_of_sums(x, weights);
  for (float& scale : bias.quantization.scales) scale *= factor;
  const std::int64_t count = std::ssize(bias.quantization.scales);
  if (count == 1) return bias;
  if (bias.rank() == 0 || bias.shape.back() != count)
    throw Refusal("its bias does not have one value for each scale of its weights");
  bias.quantization.axis = static_cast<std::int32_t>(bias.rank() - 1);
  return bias;
}

/// ONNX Runtime's operators take their attributes as ONNX's own do in this opset.
constexpr std::int64_t kOpsetOfAttributes = 13;

/// Returns the name of ONNX's float operator, which follows "QLinear".
std::string_view float_operator(Node& node) {
  node.assume_opset(kOpsetOfAttributes);
  return node.op_type().substr(std::string_view("QLinear").size());
}

}  // namespace

Values linear_conv(Node& node) {
  const Value x = scaled_input(node, 0);
  const Value weights = scaled_input(node, 3, 0);
  return convert_linear(node, "Conv", {x, weights, summed_bias(node, 8, x, weights)}, 6);
}

Values linear_mat_mul(Node& node) {
  return convert_linear(node, "MatMul", {scaled_input(node, 0), scaled_input(node, 3, -1)}, 6);
}

Values linear_gemm(Node& node) {
  node.assume_opset(kOpsetOfAttributes);
  const Value x = scaled_input(node, 0);
  const Value weights = scaled_input(node, 3, node.flag("transB") ? 0 : 1);
  const Values operands{x, weights, summed_bias(node, 6, x, weights, node.real("alpha", 1))};
  if (node.has_input(7)) return convert_linear(node, "Gemm", operands, 7);
  return {in_float(node, "Gemm", operands, "its result is not quantised")};
}

Values linear_unary(Node& node) {
  return convert_linear(node, float_operator(node), {scaled_input(node, 0)}, 3);
}

Values linear_pool(Node& node) {
  node.expect("channels_last", 0);
  return linear_unary(node);
}

Values linear_softmax(Node& node) {
  node.assume_opset(node.integer("opset"));
  return convert_linear(node, "Softmax", {scaled_input(node, 0)}, 3);
}

Values linear_binary(Node& node) {
  return convert_linear(node, float_operator(node), {scaled_input(node, 0), scaled_input(node, 3)},
                        6);
}

Values linear_concat(Node& node) {
  Values parts{scaled_input(node, 2)};
  for (std::size_t i = 5; i < node.input_count(); i += 3) parts.push_back(scaled_input(node, i));
  return convert_linear(node, float_operator(node), parts, 0, 2);
}

Values linear_where(Node& node) {
  return convert_linear(node, float_operator(node),
                        {node.input(0), scaled_input(node, 1), scaled_input(node, 4)}, 7, 1);
}

}  // namespace toolkit::onnx::quantised
