#pragma once

#include "core/graph/graph.hpp"

namespace toolkit {

/// Throws unless an IF's or a WHILE's operands match its subgraphs' in number, type and size, and
/// its condition is one bool. Planning does not need this; copying the values does.
void check_control_flow(const Graph& graph, OperatorRef op);

/// Returns for each subgraph how many operators and signatures run it. The first counts as run.
std::vector<std::size_t> count_calls(const Graph& graph);

/// Returns whether it is control flow or uses a resource variable. No kernel runs those.
bool is_run_by_host(const Operator& op);

/// Returns whether an operator does nothing but write its outputs, from values that do not change.
bool is_pure(const Subgraph& subgraph, const Operator& op);

}  // namespace toolkit
