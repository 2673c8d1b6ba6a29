// Chooses which operators run as cascades.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/base/effort.hpp"
#include "core/search/ordering.hpp"

namespace toolkit {

/// This is a way to split the entry subgraph's steps into cascades and whole operators.
struct Tiling {
  std::vector<OperatorId> order;  // It is that of the entry subgraph.
  std::vector<std::shared_ptr<const Cascade>> cascades;
  std::uint64_t load = 0;  // It is the most bytes live at once, permanent buffers aside.
  std::uint64_t added_cost = 0;
  bool is_tight = false;  // It needs other orders or tight loops to reach its load.
};

struct Tilings {
  /// They run from the cheapest to the costliest. Each has the least cost for some limit on the
  /// load.
  std::vector<Tiling> frontier;
  /// No tiling by rows avoids these live bytes, in any order.
  std::uint64_t lower_bound = 0;
};

/// The tilings follow the order of `ordering`, except where another lets them take less room than
/// that order can. With `streamed` inputs every tiling streams them all, and there may be none.
/// Each keeps its calls within `longest_call` where rows allow that.
Tilings find_tilings(const Workload& workload, const Ordering& ordering,
                     const std::vector<TensorId>& streamed, std::uint64_t longest_call,
                     Effort& effort);

}  // namespace toolkit
