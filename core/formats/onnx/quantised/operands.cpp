#include "core/formats/onnx/quantised/operands.hpp"

#include "core/formats/onnx/quantised/encodings.hpp"
#include "core/formats/onnx/values/constants.hpp"

namespace toolkit::onnx::quantised {

Value encoded_input(Node& node, std::size_t index, const Encoding& encoding) {
  Value value = node.input(index);
  const auto twin = node.quantized_input(index);
  if (twin && is_eight_bit(value.type)) {
    value = *twin;
    value.quantization = moved_to(twin->type, encoding).quantization;
    return value;
  }
  value.quantization = encoding.quantization;
  if (value.is_computed() && value.type == ElementType::uint8)
    return moved_to(node.builder(), ElementType::int8, value);
  return value;
}

Value give_integers(Node& node, std::size_t output, ElementType type, Value value) {
  Builder& builder = node.builder();
  Value integers = value;
  // TFLM transposes no uint8, so what the caller gets is put in order first.
  if (value.type != type)
    integers = moved_to(builder, type, node.is_shown(output) ? builder.in_order(value) : value);
  node.give_quantized(output, std::move(value));
  return integers;
}

Value give_reals(Node& node, std::size_t output, Value value) {
  Value reals = dequantized(node.builder(), value);
  node.give_quantized(output, std::move(value));
  return reals;
}

Value with_steps_of(Builder& builder, const Value& value, const Encoding& encoding) {
  const Encoding inside = moved_to(ElementType::int8, encoding);
  if (value.type == ElementType::float32) return quantized(builder, value, inside);
  if (value.type == ElementType::uint8 && value.encoding() == moved_to(value.type, inside))
    return value;
  return requantized(builder, value, inside);
}

std::optional<Encoding> encoding_made_by(Node& quantizer) {
  const auto scale = quantizer.known_input(1);
  const auto zero = quantizer.has_input(2) ? quantizer.known_input(2) : Value();
  if (!scale || !zero || scale->elements() != 1 || quantizer.integer("block_size", 0) != 0)
    return {};
  return read_encoding(quantizer.builder(), {.type = type_made_by(quantizer, *zero)}, *scale, *zero,
                       0);
}

ElementType type_made_by(Node& quantizer, const Value& zero_points) {
  const std::int64_t asked = quantizer.integer("output_dtype", 0);
  if (asked != 0) return supported_type(asked);
  return zero_points.is_absent() ? ElementType::uint8 : zero_points.type;
}

void note_float(const Node& node, std::string_view reason) {
  node.note(cat(node.description(), " stays in float32: ", reason, "."));
}

}  // namespace toolkit::onnx::quantised
