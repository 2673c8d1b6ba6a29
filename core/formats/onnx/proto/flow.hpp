// How the nodes of one graph connect, and the order in which to convert them.
#pragma once

#include <unordered_map>

#include "core/formats/onnx/proto/model.hpp"

namespace toolkit::onnx::proto {

/// Says where a name is defined, and who needs it.
struct Links {
  const Node* producer = nullptr;
  const Tensor* initializer = nullptr;
  bool is_input = false;
  const ValueInfo* info = nullptr;
  std::vector<const Node*> consumers;  // A node is here once for each time that it reads the name.
  bool is_output = false;
  bool is_cut = false;  // The user's --from names it, so no pattern may reach across it.

  bool is_defined() const { return producer != nullptr || initializer != nullptr || is_input; }
  bool is_needed() const { return is_output || !consumers.empty(); }
};

struct Flow {
  /// Holds only the nodes that an output needs. Those that follow from initializers alone come
  /// first, so that a converter can see the constant operands of later nodes.
  std::vector<const Node*> order;
  std::unordered_map<std::string_view, Links> links;
  Names outputs;

  /// A name that the graph does not mention has no links.
  const Links& operator[](std::string_view name) const;
};

/// Throws an InputError for a cycle, or a name that is defined twice. Any `outputs` take the place
/// of the graph's own.
Flow flow_of(const Graph& graph, const Names& outputs = {}, const Names& cuts = {});

}  // namespace toolkit::onnx::proto
