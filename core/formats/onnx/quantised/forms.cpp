#include "core/formats/onnx/quantised/forms.hpp"

#include "core/formats/onnx/quantised/encodings.hpp"

namespace toolkit::onnx::quantised {

Value& IntegerLayer::operand(std::size_t index) {
  if (index >= operands.size() || operands[index].is_absent())
    throw InputError("input ", index, " is missing");
  return operands[index];
}

const Value& IntegerLayer::activation(std::size_t index) {
  const Value& value = operand(index);
  if (!value.is_quantized()) throw Refusal("its input ", index, " is not quantised");
  if (!is_eight_bit(value.type))
    throw Refusal("its input ", index, " is ", traits_of(value.type).name, ", not of 8 bits");
  if (value.quantization.scales.size() != 1)
    throw Refusal("its input ", index, " has a scale for each channel");
  return value;
}

Value IntegerLayer::int8_activation(std::size_t index) {
  return moved_to(builder(), ElementType::int8, activation(index));
}

const Encoding& IntegerLayer::wanted() const {
  if (!result) throw Refusal("its result is not quantised to 8 bits with one scale");
  return *result;
}

Value IntegerLayer::convert(const Encoding& encoding) const {
  Value value = node.convert_as(type, operands, encoding).at(0);
  if (value.encoding() != encoding) throw Refusal("it cannot change the scale");
  return value;
}

IntegerForm* form_of(std::string_view op_type) {
  // clang-format off
  static const std::map<std::string_view, IntegerForm*> forms = {
      {"Add", binary},
      {"ArgMax", picking},
      {"ArgMin", picking},
      {"AveragePool", average_pool},
      {"Clip", clamp},
      {"Concat", joining},
      {"Conv", convolution},
      {"ConvTranspose", transposed_convolution},
      {"DepthToSpace", picking},
      {"Div", quotient},
      {"Dropout", picking},
      {"Elu", unary},
      {"Expand", picking},
      {"Flatten", view},
      {"Gather", picking},
      {"Gemm", general_product},
      {"GlobalAveragePool", unary},
      {"GlobalMaxPool", picking},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", hard_swish},
      {"Identity", view},
      {"LeakyRelu", unary},
      {"MatMul", product},
      {"Max", joining},
      {"MaxPool", picking},
      {"Min", joining},
      {"Mul", binary},
      {"Pad", padding},
      {"ReduceMax", picking},
      {"ReduceMean", unary},
      {"ReduceMin", picking},
      {"ReduceSum", unary},
      {"Relu", clamp},
      {"Reshape", view},
      {"Resize", resize},
      {"Sigmoid", sigmoid},
      {"Slice", picking},
      {"Softmax", softmax},
      {"SpaceToDepth", picking},
      {"Split", picking},
      {"Squeeze", view},
      {"Sub", binary},
      {"Tanh", hyperbolic_tangent},
      {"Tile", picking},
      {"Transpose", view},
      {"Unsqueeze", view},
      {"Upsample", resize},
      {"Where", choice},
  };
  // clang-format on
  const auto found = forms.find(op_type);
  return found == forms.end() ? nullptr : found->second;
}

bool only_picks(Node& node, std::size_t input) {
  IntegerForm* const form = node.is(node.op_type()) ? form_of(node.op_type()) : nullptr;
  if (form == joining || form == choice) return true;
  // Rounding makes ties, and so could change an index.
  const bool gives_indices =
      node.is("ArgMax") || node.is("ArgMin") || (node.is("MaxPool") && node.needs_output(1));
  if (input != 0 || gives_indices) return false;
  return form == view || form == picking || form == padding || form == clamp ||
         (form == resize && node.text("mode", "nearest") == "nearest");
}

}  // namespace toolkit::onnx::quantised
