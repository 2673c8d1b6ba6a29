// Which rows the operators without a window read, by their definitions. The output must have rows.
#pragma once

#include <cstdint>
#include <optional>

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

}  // namespace toolkit::definition
