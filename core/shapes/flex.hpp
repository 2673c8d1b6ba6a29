// The converter leaves TensorFlow's own operators in a model as custom ones named "Flex...".
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/graph/graph.hpp"

namespace toolkit {

/// These are the operators on tensor lists that core/sequences replaces.
enum class ListOperation { reserve, from_tensor, get_item, set_item, stack, length };

/// It knows them with the prefix, and without it, as LiteRT's own custom operators are named.
std::optional<ListOperation> list_operation_of(const Operator& op);

bool has_list_operations(const Graph& graph);

/// Returns a message that names the other Flex operators and the way to avoid them, or "" if there
/// are none. It leaves out those that `is_wanted` rejects.
std::string flex_refusal(const Graph& graph,
                         const std::function<bool(OperatorRef)>& is_wanted = {});

/// Runs `body`. Such operators give no sizes, so any InputError names them first.
void blaming_flex(const Graph& graph, const std::function<void()>& body);

}  // namespace toolkit
