#pragma once

#include <optional>
#include <vector>

#include "core/graph/rows.hpp"
#include "core/program/workload.hpp"

namespace toolkit {

/// This says how an operator and its kernel work by rows.
struct RowAccess {
  std::vector<TensorId> row_inputs;    // It reads these by rows. Each is listed once.
  std::vector<TensorId> whole_inputs;  // These are the others.
  /// It has for each row of its pace the rows that it reads of each row input.
  std::vector<RowRange> reads;
  bool accumulates = false;  // If true, its pace is that of its input, and its output is whole.
  bool contiguous = false;   // If true, its kernel takes no rings.

  /// Returns what the rows `range` of its pace read, from the lowest to the highest.
  RowRange read_by(RowRange range) const;
};

/// Returns nothing if the operator can only run whole.
std::optional<RowAccess> row_access(const Workload& workload, OperatorRef op);

/// Returns the inputs that the caller is to give by rows, if their readers can be one cascade.
std::vector<TensorId> inputs_to_stream(const Workload& workload);

/// Returns the outputs that the caller is to take by rows: those that are made by rows, and that
/// nothing reads. Whatever the tiling, their writers are stages, so the emitted API does not vary.
std::vector<TensorId> outputs_to_stream(const Workload& workload);

}  // namespace toolkit
