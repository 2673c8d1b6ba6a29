#include "core/formats/onnx/quantised/encodings.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/refusal.hpp"

namespace toolkit::onnx::quantised {

Encoding one_scale(ElementType type, float scale, std::int64_t zero_point) {
  return {type, {{scale}, {zero_point}}};
}

float scale_of(const Encoding& encoding) { return encoding.quantization.scales.at(0); }

std::pair<double, double> limits_of(ElementType type) {
  switch (type) {
    case ElementType::int8:
      return {INT8_MIN, INT8_MAX};
    case ElementType::uint8:
      return {0, UINT8_MAX};
    case ElementType::int16:
      return {INT16_MIN, INT16_MAX};
    case ElementType::uint16:
      return {0, UINT16_MAX};
    default:
      throw Refusal("quantising to ", traits_of(type).name, " is not supported");
  }
}

std::pair<double, double> range_of(const Encoding& encoding) {
  const auto [least, most] = limits_of(encoding.type);
  const auto zero = static_cast<double>(encoding.quantization.zero_points.at(0));
  return {(least - zero) * scale_of(encoding), (most - zero) * scale_of(encoding)};
}

std::optional<Encoding> read_encoding(const Builder& builder, const Value& x, const Value& scales,
                                      const Value& zero_points, std::int64_t axis) {
  require_type(scales, {ElementType::float32});
  const std::int64_t count = scales.elements();
  const std::size_t along = count == 1 ? 0 : axis_among(axis, x.rank());
  if (count != 1 && count != x.shape[along])
    throw InputError("the scales ", type_and_shape(scales), " do not suit ", type_and_shape(x));
  if (!zero_points.is_absent() &&
      (zero_points.type != x.type ||
       (zero_points.elements() != 1 && zero_points.elements() != count))) {
    throw InputError("the zero points ", type_and_shape(zero_points), " do not suit ",
                     type_and_shape(x), " with ", counted(count, "scale"));
  }
  builder.reserve(scales.shape, sizeof(double));
  Quantization quantization{.axis = static_cast<std::int32_t>(along)};
  for (const double scale : reals_of(scales)) {
    if (!std::isfinite(scale) || scale <= 0) return {};
    quantization.scales.push_back(static_cast<float>(scale));
  }
  if (count == 0) return {};
  quantization.zero_points = zero_points.is_absent() ? Extents{0} : integers_of(zero_points);
  const std::int64_t first = quantization.zero_points[0];
  quantization.zero_points.resize(count, first);
  return Encoding{x.type, std::move(quantization)};
}

bool is_eight_bit(ElementType type) {
  return type == ElementType::int8 || type == ElementType::uint8;
}

Encoding moved_to(ElementType type, Encoding encoding) {
  if (!is_eight_bit(encoding.type))
    throw Refusal("it is quantised to ", traits_of(encoding.type).name, ", not to 8 bits");
  if (encoding.type == type) return encoding;
  for (std::int64_t& zero : encoding.quantization.zero_points)
    zero += type == ElementType::uint8 ? 128 : -128;
  return {type, std::move(encoding.quantization)};
}

Value quantized(Builder& builder, const Value& reals, const Encoding& encoding) {
  const auto [least, most] = limits_of(encoding.type);
  if (reals.is_computed()) {
    // QUANTIZE takes halves away from zero, so it gets whole steps. --io-type knows this form.
    const Value scale = scalar(ElementType::float32, scale_of(encoding));
    const Value steps = rounded(builder, arithmetic(builder, OpCode::DIV, reals, scale));
    const Encoding inside =
        encoding.type == ElementType::uint8 ? moved_to(ElementType::int8, encoding) : encoding;
    const Value whole = arithmetic(builder, OpCode::MUL, steps, scale);
    return requantized(builder, elementwise(builder, OpCode::QUANTIZE, {whole}, {}, inside),
                       encoding);
  }
  builder.reserve(reals.shape, sizeof(float));
  const Quantization& quantization = encoding.quantization;
  const ScaleIndex index(reals.shape, quantization);
  std::vector<double> numbers = reals_of(reals);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const float steps = static_cast<float>(numbers[i]) / quantization.scales[index(i)];
    const auto zero = static_cast<double>(quantization.zero_points[index(i)]);
    numbers[i] = std::fmin(std::fmax(std::nearbyint(steps) + zero, least), most);
  }
  Value value = real_constant(encoding.type, reals.shape, numbers);
  value.quantization = quantization;
  value.name = reals.name;
  return value;
}

Value dequantized(Builder& builder, const Value& value) {
  if (value.is_computed()) {
    const bool is_unsigned = value.type == ElementType::uint8;
    return elementwise(builder, OpCode::DEQUANTIZE,
                       {is_unsigned ? moved_to(builder, ElementType::int8, value) : value}, {},
                       Encoding{});
  }
  builder.reserve(value.shape, sizeof(float));
  const Quantization& quantization = value.quantization;
  const ScaleIndex index(value.shape, quantization);
  std::vector<double> numbers = reals_of(value);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double steps = numbers[i] - static_cast<double>(quantization.zero_points[index(i)]);
    numbers[i] = static_cast<float>(steps) * quantization.scales[index(i)];
  }
  return real_constant(ElementType::float32, value.shape, numbers);
}

Value requantized(Builder& builder, const Value& value, const Encoding& encoding) {
  if (value.encoding() == encoding) return value;
  if (value.is_constant()) {
    Value reals = dequantized(builder, value);
    reals.name = value.name;
    return quantized(builder, reals, encoding);
  }
  // TFLM takes uint8 only to int8 and from it.
  const bool needs_int8 = value.type == ElementType::uint8 && encoding.type != ElementType::int8;
  return elementwise(builder, OpCode::QUANTIZE,
                     {needs_int8 ? moved_to(builder, ElementType::int8, value) : value}, {},
                     encoding);
}

Value moved_to(Builder& builder, ElementType type, const Value& value) {
  return requantized(builder, value, moved_to(type, value.encoding()));
}

bool holds_exactly(Builder& builder, const Encoding& encoding, const Value& reals) {
  return reals_of(dequantized(builder, quantized(builder, reals, encoding))) == reals_of(reals);
}

Value rounded(Builder& builder, const Value& reals) {
  if (!can_fold({reals})) return elementwise(builder, OpCode::ROUND, {reals});
  return fold(builder, {reals}, {[](double x, double /*again*/) { return std::nearbyint(x); }});
}

ScaleIndex::ScaleIndex(const Extents& shape, const Quantization& quantization)
    : count_(quantization.scales.size()),
      stride_(count_ == 1 ? 1 : product_of(std::span(shape).subspan(quantization.axis + 1))) {}

}  // namespace toolkit::onnx::quantised
