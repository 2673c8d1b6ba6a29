#pragma once

#include "core/graph/graph.hpp"

namespace toolkit {

/// For a valid graph as a file has it. Throws an InputError that names the first operator whose
/// operands contradict it, whatever their types and whoever would run it.
void check_operator_rules(const Graph& graph);

/// The one contradiction that those rules let through. ONE's exporter gives a FULLY_CONNECTED that
/// flattens its input a row of output for each run of the last axis. Its runtimes work out the
/// shapes again, and so use only the start of that output.
bool has_spare_rows(const Subgraph& subgraph, const Operator& op);

}  // namespace toolkit
