#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit {

/// The callbacks get an operator that need not be among the subgraph's yet. Each may be empty.
struct RewriteSettings {
  bool native = false;  // This allows what no model file can express.
  SubgraphId entry = 0;
  bool channels_last_edges = false;  // This drops the transposes at the entry's inputs and outputs.
  bool logits = false;               // This leaves out the entry's final softmax.
  bool int8_edges = false;    // This drops the conversions at the entry's inputs and outputs.
  bool time_as_rows = false;  // This turns the entry's sequences.

  /// Returns who would run the operator, or "" if nobody. A rewrite never takes an operator from
  /// its runner.
  std::function<std::string(const Subgraph&, const Operator&)> runner;
  std::vector<std::string> runners;  // The target prefers the first.
  /// Returns the outputs of an operator whose inputs are all constant, or nothing if it cannot be
  /// run.
  std::function<std::optional<std::vector<Bytes>>(const Subgraph&, const Operator&)> evaluate;
  /// Returns a quick figure for the arena. A pass that raises it is not taken.
  std::function<std::uint64_t(const Graph&)> peak;
  /// Returns the time of a run, where that is the goal. A pass that raises it is not taken either.
  std::function<std::uint64_t(const Graph&)> cost;
};

}  // namespace toolkit
