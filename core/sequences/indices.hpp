// Reads and builds the short vectors of integers that say where a slice lies.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/edit/editor.hpp"
#include "core/sequences/loop_count.hpp"

namespace toolkit {

/// Its value is that of `base` plus `offset`.
struct SliceIndex {
  TensorId base = kNoTensor;  // A constant has none.
  std::int64_t offset = 0;
  TensorId holder = kNoTensor;  // This tensor of one element has the sum, unless it is constant.

  bool is(std::int64_t value) const { return base == kNoTensor && offset == value; }
};

/// Returns each element of a vector, as far as views, joins and sums with constants explain it.
/// The result is empty if they do not.
std::vector<SliceIndex> slice_indices(const Editor& editor, TensorId vector);

using IndexEnds = std::array<std::int64_t, 2>;

/// Returns the first and the last value of an index that is constant or follows a counter.
std::optional<IndexEnds> ends_of(const SliceIndex& index, const LoopCount& count);

/// Adds before `next` the corner that has `index` on `axis` and 0 on the other axes, and returns
/// it.
TensorId add_corner(Editor& editor, OperatorId next, TensorId index, std::size_t axis,
                    std::size_t rank);

/// Returns a FILL of `output` with `element`, and adds its constants.
Operator make_fill(Editor& editor, TensorId output, Bytes element);

/// Returns a tensor that no file has, with the type and quantisation of `like`.
Tensor encoded_like(const Tensor& like, const char* suffix, Shape shape);

}  // namespace toolkit
