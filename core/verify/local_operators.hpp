// Which rows the operators without a window read, by their definitions. The output must have rows.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/graph/row_range.hpp"

namespace toolkit::definition {

/// Whether output row r needs row r of some inputs, and all of the others.
bool works_within_rows(const Subgraph& subgraph, const Operator& op);
/// Whether input `slot` of such an operator is one of the former.
bool has_same_rows(const Subgraph& subgraph, const Operator& op, std::size_t slot);

/// Whether rows_moved knows the operator.
bool moves_rows(const Operator& op);
/// As rows_read. The input must have rows.
std::optional<RowRange> rows_moved(const Subgraph& subgraph, const Operator& op, std::size_t slot,
                                   RowRange output_rows);

/// The byte of its input at which a slice starts, if it takes one run of them.
std::optional<std::uint64_t> run_sliced(const Subgraph& subgraph, const Operator& op);

/// Along one axis of an input, position i of the output follows from the position
/// i x stride - before, in the same way for every i.
struct Along {
  std::int64_t output_axis = 0;  // It is negative if a slice drops the axis.
  std::int64_t before = 0;
  std::int64_t stride = 1;
  /// For a pad or a slice, this is all that its options and tables do to the other axes.
  std::optional<std::vector<std::int64_t>> across;
};

/// It leaves out views, and windows along their rows or columns.
std::optional<Along> along(const Subgraph& subgraph, const Operator& op, std::size_t slot,
                           std::int64_t axis);

/// Marks the axes that a MEAN, a SUM or their like reduces. It is empty for any other operator.
std::vector<bool> reduced_axes(const Subgraph& subgraph, const Operator& op);

}  // namespace toolkit::definition
