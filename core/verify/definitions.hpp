// What an operator reads, by its definition.
//
// core/graph has such geometry for the search. This is worked out again on purpose, so that a
// mistake there is found here.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/graph/row_range.hpp"

namespace toolkit::definition {

/// A tensor as rows.
struct Image {
  std::int32_t height = 0;
  std::uint64_t row_bytes = 0;
};

/// Nothing unless the tensor is one image, whose rows lie one after the other.
std::optional<Image> as_rows(const Tensor& tensor);
/// The same, but nothing for a variable, which a kernel may update.
std::optional<Image> as_image(const Tensor& tensor);

/// The span of input `slot` that some rows of output 0 depend on. Nothing if they need all of it.
/// The output must be an image.
std::optional<RowRange> rows_read(const Subgraph& subgraph, const Operator& op, std::size_t slot,
                                  RowRange output_rows);

/// Along one axis, output i of a window reads within `span` inputs from i x stride - before.
struct Reach {
  std::int64_t before = 0;
  std::int64_t stride = 1;
  std::int64_t span = 1;
};

/// `axis` is 1 for the rows of a convolution or a pool, and 2 for its columns.
Reach window_reach(const Subgraph& subgraph, const Operator& op, std::size_t axis);

/// Whether each output row of the operator can be computed apart from the others.
bool has_independent_rows(const Subgraph& subgraph, const Operator& op);

/// Whether a kernel may get ranges of its rows without TK_KERNEL_GENERAL_ROWS.
bool has_basic_rows(const Subgraph& subgraph, const Operator& op);

/// Where each part of a join, a split or a slice lies in the whole, if each is one run of its
/// bytes.
struct Parts {
  bool joins = false;
  std::size_t whole_input = 0;  // A split takes its parts from this one.
  std::vector<std::uint64_t> offsets;
};
std::optional<Parts> parts_of(const Subgraph& subgraph, const Operator& op);

/// Whether overlap_distance knows the operator. The search offers no other overlap.
bool has_overlap_distance(const Subgraph& subgraph, const Operator& op);

/// How far below input 0 the output must start, for a kernel that writes pixels in address order.
/// It walks every pixel, and trusts no plugin.
std::optional<std::uint64_t> overlap_distance(const Subgraph& subgraph, const Operator& op);

}  // namespace toolkit::definition
