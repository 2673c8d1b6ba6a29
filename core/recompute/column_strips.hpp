// Runs the operators between two images in strips of columns, one strip after the other. Each
// strip is a cascade whose rings are only as wide as it is. The columns that two strips both need
// are computed in both.
#pragma once

#include <cstdint>
#include <optional>

#include "core/graph/graph.hpp"

namespace toolkit {

/// These are the operators [first, end) of a subgraph. Only the last one's output may be used
/// after them.
struct Strips {
  OperatorId first = 0;
  OperatorId end = 0;
  std::int32_t count = 2;
};

struct StripsEstimate {
  std::uint64_t added_macs = 0;
  double widest_share = 1;  // A strip has at most this share of any inner tensor's columns.
};

/// Returns nothing if these operators cannot run in strips.
std::optional<StripsEstimate> estimate_strips(const Subgraph& subgraph, const Strips& strips);

/// Returns false, with nothing changed, if they cannot.
bool split_into_strips(Subgraph& subgraph, const Strips& strips);

}  // namespace toolkit
