// Makes a graph of fixed sizes out of one whose sizes depend on the data. Such a tensor has room
// for its largest, and an int32 tensor counts the entries in use. docs/reference/data-sizes.md has
// the rules.
#pragma once

#include <cstddef>
#include <vector>

#include "core/shapes/shape_query.hpp"

namespace toolkit {

/// Shape inference must have given the rooms. Each counted output of the entry gets its count as a
/// further output, and `values` grow with the tensors. Returns how many operators now give a count.
/// Throws an InputError for an operator that would take unused entries for data, and a UsageError
/// if one of the entry's tensors in `new_inputs` is counted.
std::size_t add_counts(Graph& graph, SubgraphId entry, std::vector<KnownValues>& values,
                       const std::vector<TensorId>& new_inputs);

}  // namespace toolkit
