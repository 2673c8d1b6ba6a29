// Takes values between reals and integers with scales, and from one scale to another.
#pragma once

#include "core/formats/onnx/values/builder.hpp"

namespace toolkit::onnx::quantised {

Encoding one_scale(ElementType type, float scale, std::int64_t zero_point);

float scale_of(const Encoding& encoding);

/// Returns the least and the greatest integer. Throws a Refusal for a type that nothing is
/// quantised to.
std::pair<double, double> limits_of(ElementType type);
/// Returns the reals that those stand for.
std::pair<double, double> range_of(const Encoding& encoding);

/// Reads constant scales and zero points, of which several run along `axis` of `x`. Absent zero
/// points are 0. Returns nothing unless every scale is a positive number.
std::optional<Encoding> read_encoding(const Builder& builder, const Value& x, const Value& scales,
                                      const Value& zero_points, std::int64_t axis);

bool is_eight_bit(ElementType type);

/// Returns the int8 or uint8 encoding that has the same reals.
Encoding moved_to(ElementType type, Encoding encoding);

/// Rounds halves to even, as ONNX does. Only a constant may get several scales.
Value quantized(Builder& builder, const Value& reals, const Encoding& encoding);
/// Only a constant may have several scales.
Value dequantized(Builder& builder, const Value& value);
/// The result may be one step from that of `dequantized` and then `quantized`.
Value requantized(Builder& builder, const Value& value, const Encoding& encoding);
/// Returns an 8-bit value as int8 or uint8, which is exact.
Value moved_to(Builder& builder, ElementType type, const Value& value);

/// Returns whether the encoding has a step for each element of a float32 constant.
bool holds_exactly(Builder& builder, const Encoding& encoding, const Value& reals);

/// Rounds float32 to whole numbers, with halves to even.
Value rounded(Builder& builder, const Value& reals);

/// Says which of the scales each element of a constant has.
class ScaleIndex {
 public:
  ScaleIndex(const Extents& shape, const Quantization& quantization);
  std::size_t operator()(std::size_t element) const { return element / stride_ % count_; }

 private:
  std::size_t count_;
  std::size_t stride_;
};

}  // namespace toolkit::onnx::quantised
