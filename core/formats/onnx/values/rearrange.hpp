// Moves elements about. All but `pad` fold constants. Otherwise they add operators that work in
// the order in which the operands are held.
#pragma once

#include <array>

#include "core/formats/onnx/values/builder.hpp"

namespace toolkit::onnx {

/// It takes `count` elements along one axis, which must all lie inside it.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;
};

/// Holds what goes before and after each axis.
using Margins = std::vector<std::array<std::int64_t, 2>>;

/// Returns the stretches that keep all of a shape.
std::vector<Stretch> whole_of(const Extents& shape);
/// Returns a constant whose elements count from 0.
Value counting(const Builder& builder, ElementType type, const Extents& shape);
/// Returns the form in which TFLite's pads take the margins.
Value margin_table(const Margins& margins);

/// There is a stretch for each axis.
Value slice(Builder& builder, const Value& value, const std::vector<Stretch>& stretches);
Value slice(Builder& builder, const Value& value, std::size_t axis, Stretch stretch);

/// Broadcasts the value with `shape`, both ways.
Value expand(Builder& builder, const Value& value, const Extents& shape);

Value concatenate(Builder& builder, Values parts, std::size_t axis,
                  const std::optional<Encoding>& result = {});

/// Without `fill`, the margins hold a real zero.
Value pad(Builder& builder, const Value& value, const Margins& margins, const Value& fill = {});

/// The `positions` along the axis are not negative.
Value gather(Builder& builder, const Value& value, std::size_t axis, const Extents& positions);

}  // namespace toolkit::onnx
