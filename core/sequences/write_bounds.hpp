// DYNAMIC_UPDATE_SLICE moves a write that lies outside its tensor to the nearest place. The splice
// or the list's SetItem for which one stands fails instead.
#pragma once

#include <cstddef>

#include "core/graph/graph.hpp"

namespace toolkit {

/// Looks at each DYNAMIC_UPDATE_SLICE that `entry` runs and that is another operator in `file`.
/// Throws an InputError if it is known to write outside. Where only the run tells, `adds_checks`
/// adds operators that then fail it. Returns how many writes got them. Shapes must be inferred.
std::size_t bound_writes(Graph& graph, const Graph& file, SubgraphId entry, bool adds_checks);

}  // namespace toolkit
