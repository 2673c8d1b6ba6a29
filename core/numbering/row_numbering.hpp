// Numbers the rows of a subgraph's tensors, by the definitions of its operators.
#pragma once

#include <stdexcept>
#include <vector>

#include "core/numbering/numbers.hpp"

namespace toolkit {

struct TimedSubgraph {
  const Subgraph& subgraph;
  /// Each tensor is numbered by rows along this axis, or whole if that is negative. These are not
  /// trusted: a wrong one only makes equal values get different numbers.
  std::span<const std::int32_t> axes;
};

namespace numbering {

struct RowFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Each run comes `frames` after the last. Throws a RowFault for a tensor that is read before it is
/// written or is written twice, and for a state that its operator does not fit.
std::vector<NumberedRows> number_outputs(TimedSubgraph model, std::vector<NumberedRows> inputs,
                                         std::int32_t frames);

}  // namespace numbering
}  // namespace toolkit
