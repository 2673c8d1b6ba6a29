// Works out how a WHILE counts, where constants say so.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/graph/graph.hpp"

namespace toolkit {

struct LoopCount {
  struct Counter {
    std::int64_t first;
    std::int64_t stride;
  };

  /// It is known if the loop runs while counters are below constants.
  std::optional<std::int64_t> turns;
  std::map<TensorId, Counter> counters;  // They are inputs of the body.

  /// Returns a counter's value in the last turn, if there is a known one.
  std::optional<std::int64_t> last_of(TensorId counter) const;
};

/// `loop` is a WHILE of `caller`.
LoopCount count_loop(const Graph& graph, const Subgraph& caller, const Operator& loop);

/// Returns how the loop counts whose body each subgraph is, where nothing else runs it.
std::map<SubgraphId, LoopCount> counts_of_bodies(const Graph& graph);

/// Returns nothing for an operator that is no WHILE, or whose turns only the run tells.
std::optional<std::uint64_t> loop_turns(const Graph& graph, OperatorRef loop);

}  // namespace toolkit
