#pragma once

#include "core/graph/graph.hpp"

namespace toolkit {

/// Returns whether it is a layer with float32 features and integer weights. Such a layer quantises
/// its input by the range of a whole image or row, so a part of that input gives other results.
bool is_hybrid(const Subgraph& subgraph, const Operator& op);

}  // namespace toolkit
