#pragma once

#include "core/graph/graph.hpp"

namespace toolkit {

/// Throws an InputError that names the tensor or operator at fault. Afterwards every index is in
/// range, every stored shape has a size, calls are not recursive, and the stored order can run.
/// With `allows_lists`, tensors of the type variant need no size yet.
void validate(const Graph& graph, bool allows_lists = false);

/// Throws for a shape past the limits, or one that its data do not fill.
void check_tensor(const Tensor& tensor);

/// Throws for a model past the limits. Readers ask before they copy anything.
void check_counts(std::size_t subgraphs, std::size_t operators, std::size_t tensors);

}  // namespace toolkit
