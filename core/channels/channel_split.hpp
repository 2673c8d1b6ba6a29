// Splits an expand-depthwise pair by channels, so that the expanded tensor never exists whole.
//
//   x -> 1x1 -> depthwise -> y     becomes     x -> 1x1 -> depthwise -+-> concatenation -> y
//                                              x -> 1x1 -> depthwise -+
//
// Each part computes its own channels exactly as before, and nothing twice.
#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit {

inline constexpr const char* kChannelSplitChange = "blocks split by channels";

struct ExpandedBlock {
  OperatorId expand;
  OperatorId depthwise;
  std::optional<OperatorId> activation;  // It stands between the two.
};

/// Returns the blocks that can be split into `parts` at most.
std::vector<ExpandedBlock> find_expanded_blocks(const Subgraph& subgraph, std::int32_t parts);

/// Splits the blocks that end in these operators, each into `parts` at most. Returns how many there
/// were.
std::size_t split_by_channels(Graph& graph, SubgraphId subgraph,
                              const std::vector<OperatorId>& depthwises, std::int32_t parts);

}  // namespace toolkit
