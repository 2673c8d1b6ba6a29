// Numbers sums and extremes over time by the rows that they take in, however those are grouped.
#pragma once

#include <map>

#include "core/numbering/numbers.hpp"

namespace toolkit::numbering {

class Reductions {
 public:
  /// Returns the operator's result for these rows of input 0, which has time along `axis`. Returns
  /// nothing unless it adds or compares all that those rows have along some axes. With `is_part`,
  /// a later reduction may take the result in.
  std::optional<NumberedRow> reduce(const Subgraph& subgraph, const Operator& op, std::int64_t axis,
                                    std::span<const NumberedRow> rows, bool is_part);

 private:
  struct Part {
    Number kind;  // It stands for adding or comparing, and for the scales of what is taken in.
    NumberedRows rows;  // Their frames count from that of the part.
    std::int64_t count = 0;
  };

  std::map<Number, Part> parts_;
};

}  // namespace toolkit::numbering
