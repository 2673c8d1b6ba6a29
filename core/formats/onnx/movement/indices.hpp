// What several converters do with indices and axes. This file is private to its folder.
#pragma once

#include "core/formats/onnx/values/builder.hpp"

namespace toolkit::onnx::movement {

/// ONNX counts a negative index from the end, and TFLite takes none. There is one extent for all
/// indices, or one for each place along their last axis.
Value from_the_start(Builder& builder, const Value& indices, const Extents& extents);

/// Returns the place, in an array of these `extents`, of each tuple along the last axis of the
/// constant. Throws an InputError for one that is outside.
Extents flat_positions(const Builder& builder, const Value& tuples, const Extents& extents);

/// Returns the order of `rank` axes in which the one at `from` has moved `to` another place.
Permutation moving_axis(std::size_t rank, std::size_t from, std::size_t to);

/// Returns the value with `axis` last, and the others joined into one.
Value as_rows(Builder& builder, const Value& value, std::size_t axis);

/// Undoes `as_rows` for a value that had this shape.
Value from_rows(Builder& builder, const Value& rows, const Extents& shape, std::size_t axis);

/// Returns the part of `data` that `indices` of its rank cover, with all of `axis`.
Value part_covered(Builder& builder, const Value& data, const Value& indices, std::size_t axis);

/// Returns what lies at one place of an axis, without that axis.
Value taken_at(Builder& builder, const Value& value, std::size_t axis, std::int64_t place);

/// Joins one part or more along a new axis, which may count from the end.
Value stacked(Builder& builder, Values parts, std::int64_t new_axis);

/// Returns the scalar that stands for 0 in the value's encoding.
Value zero_like(const Value& value);

}  // namespace toolkit::onnx::movement
