// This computes what an integer layer needs before it runs.
#pragma once

#include "core/graph/graph.hpp"

namespace toolkit {

/// Returns multipliers, shifts, offsets, clamps, folded biases and so on, by name;
/// docs/reference/prepared-values.md lists them. An operator may have none. Throws if its
/// quantisation makes no sense.
Options prepare_values(const Subgraph& subgraph, const Operator& op);

}  // namespace toolkit
