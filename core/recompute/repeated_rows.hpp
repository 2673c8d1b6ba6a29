// A cascade carries the rows that two windows share from one turn to the next. Where an expansion
// made them, it may carry the narrow rows instead, and expand them again for each window.
//
//   x -> expand -> 3x3 / 2      x -> GATHER rows 0 1, 1 2 3, 3 4 5 ... -> expand -> 3x3 / 3
//
// The windows then share no row, so the wide ring is empty between turns.
#pragma once

#include <cstdint>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit {

struct RepeatedRows {
  /// Each operator reads only the one before it. The last has the window, and the others work on
  /// one pixel at a time.
  std::vector<OperatorId> chain;
  std::uint64_t saved_bytes = 0;  // The rings carry so many fewer.
  std::uint64_t added_macs = 0;
};

std::vector<RepeatedRows> find_repeated_rows(const Subgraph& subgraph);

/// They must have been found in this subgraph.
void repeat_rows(Subgraph& subgraph, const std::vector<RepeatedRows>& all);

}  // namespace toolkit
