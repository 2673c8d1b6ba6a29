// Turns a graph into a cheaper one with the same results. docs/reference/rewriting.md lists the
// passes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/change.hpp"
#include "core/graph/graph.hpp"
#include "core/passes/settings.hpp"

namespace toolkit {

/// Names the change that `int8_edges` makes, if the model converts at its edges.
inline constexpr const char* kEdgeTypeChange = "edges made int8";
/// Names the change that `logits` makes, if the model ends in a softmax.
inline constexpr const char* kSoftmaxChange = "final softmax left out";

struct Rewritten {
  Graph graph;
  std::vector<Change> changes;  // If there are none, `graph` is the one given.
  /// For each input of the entry and then each output, this says whether it became channels-last.
  /// It is empty unless that was asked for.
  std::vector<bool> turned_edges;
};

/// Lists the clean-up passes that may run, by the names of their changes. Without a list, all may.
using PassNames = std::optional<std::vector<std::string>>;

/// Subgraphs keep their numbers, and their inputs and outputs keep their order and names.
Rewritten rewrite(Rewritten state, const RewriteSettings& settings, const PassNames& passes = {});

/// A file whose graph relies on the planned sizes must not promise that others work.
void fix_dynamic_shapes(Rewritten& state);

/// Runs `edit`, which returns how many changes it made, and adds them to those called `what`.
std::size_t record_changes(Rewritten& state, const std::string& what,
                           const std::function<std::size_t(Graph&)>& edit);

}  // namespace toolkit
