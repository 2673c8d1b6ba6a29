// This says how an operator's output rows depend on its input rows. A row is one index of axis 1.
#pragma once

#include <cstdint>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/graph/row_range.hpp"

namespace toolkit {

/// Returns whether the tensor has a batch of 1 and a rank of at least 3, and is not channels first.
bool lies_in_rows(const Tensor& tensor);

/// Returns whether it can be made and taken row by row. A variable cannot, but for being the input
/// of a convolution or a pool, which leaves it as it is.
bool has_rows(const Tensor& tensor);

inline std::int32_t height_of(const Tensor& image) { return image.shape[1]; }
inline std::uint64_t row_bytes(const Tensor& image) { return image.size() / height_of(image); }

/// Returns the inputs that the operator reads row by row; it reads the others whole. There are none
/// if its output rows do not follow from nearby input rows.
std::vector<std::size_t> row_inputs(const Subgraph& subgraph, const Operator& op);

/// Returns for each output row the span of rows that it reads of each of those inputs.
std::vector<RowRange> rows_read(const Subgraph& subgraph, const Operator& op);

/// An operator moves over `read` rows of its inputs for `written` rows of its output.
struct RowRate {
  std::int64_t read = 1;
  std::int64_t written = 1;
};
RowRate row_rate(const Subgraph& subgraph, const Operator& op);

/// Returns whether a kernel must say TK_KERNEL_GENERAL_ROWS to get ranges of this operator's rows.
bool has_general_rows(const Subgraph& subgraph, const Operator& op, bool accumulates);

}  // namespace toolkit
