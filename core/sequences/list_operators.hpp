// Replaces the operators on tensor lists with builtin ones.
//
//   Reserve     FILL with zeros        GetItem   GATHER
//   FromTensor  RESHAPE                SetItem   DYNAMIC_UPDATE_SLICE
//   Stack       RESHAPE                Length    a constant
#pragma once

#include <cstddef>

#include "core/graph/graph.hpp"

namespace toolkit {

/// The converter merges equal Reserves. This gives each use its own again, since the lists may get
/// items of different shapes, and each is then written in place.
void separate_reserved_lists(Graph& graph);

/// The lists must be plain, as infer_shapes_with_lists leaves them. Returns how many operators
/// went. Throws an InputError where an index is known to leave its list, or may make it grow.
std::size_t replace_list_operators(Graph& graph);

}  // namespace toolkit
