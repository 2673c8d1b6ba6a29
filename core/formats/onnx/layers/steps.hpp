// The small steps of which layers are made where TFLite has no operator for them.
#pragma once

#include "core/formats/onnx/values/builder.hpp"

namespace toolkit::onnx::layers {

/// Throws a Refusal for an empty value.
void require_elements(const Value& value);

/// These make float32 constants. The second has the numbers along one of `rank` axes.
Value real(double number);
Value along_axis(const std::vector<double>& numbers, std::size_t axis, std::size_t rank);

/// These broadcast, and fold constants.
Value plus(Builder& builder, const Value& a, const Value& b);
Value minus(Builder& builder, const Value& a, const Value& b);
Value times(Builder& builder, const Value& a, const Value& b);

/// Stands for x * factor + offset. Either may be absent.
struct Affine {
  Value factor;
  Value offset;
};

Value apply(Builder& builder, const Value& x, const Affine& affine, std::int64_t activation = 0);

/// Returns whether the result that is asked for has another encoding than the value.
bool rescales(const Value& value, const std::optional<Encoding>& result);
/// Adds a QUANTIZE if it has.
Value rescaled(Builder& builder, const Value& value, const std::optional<Encoding>& result);

}  // namespace toolkit::onnx::layers
