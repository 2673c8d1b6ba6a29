#include "core/formats/onnx/proto/flow.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/error.hpp"

namespace toolkit::onnx::proto {
namespace {

std::size_t read_count(const Node& node) { return node.inputs.size() + node.captures.size(); }

std::string_view read_name(const Node& node, std::size_t index) {
  return index < node.inputs.size() ? node.inputs[index]
                                    : node.captures[index - node.inputs.size()];
}

void add_definitions(const Graph& graph, Flow& flow) {
  const auto define = [&](std::string_view name) -> Links& {
    if (name.empty()) throw InputError("an input or an initializer has no name");
    Links& links = flow.links[name];
    if (links.is_defined()) throw InputError("two tensors are named ", in_quotes(name));
    return links;
  };
  for (const ValueInfo& input : graph.inputs) define(input.name).is_input = true;
  for (const Tensor& tensor : graph.initializers) define(tensor.name).initializer = &tensor;
  for (const Node& node : graph.nodes) {
    for (const std::string_view name : node.outputs) {
      if (!name.empty()) define(name).producer = &node;
    }
  }
  for (const auto* infos : {&graph.value_infos, &graph.outputs}) {
    for (const ValueInfo& info : *infos) flow.links[info.name].info = &info;
  }
}

/// Nodes that the file has sorted keep their order.
std::vector<const Node*> sorted_nodes(const Graph& graph, const Flow& flow) {
  enum class Visit : std::uint8_t { none, open, done };
  std::vector<Visit> visits(graph.nodes.size());
  std::vector<const Node*> order;
  std::vector<std::pair<const Node*, std::size_t>> path;  // Each has the next name to follow.
  const auto reach = [&](const Node* node) {
    Visit& visit = visits[node - graph.nodes.data()];
    if (visit == Visit::open) {
      throw InputError(printable(node->op_type), " ", in_quotes(node->label()),
                       " depends on its own output: the graph has a cycle");
    }
    if (visit == Visit::done) return;
    visit = Visit::open;
    path.emplace_back(node, 0);
  };
  for (const Node& root : graph.nodes) {
    reach(&root);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == read_count(*node)) {
        visits[node - graph.nodes.data()] = Visit::done;
        order.push_back(node);
        path.pop_back();
      } else if (const Node* producer = flow[read_name(*node, next++)].producer) {
        reach(producer);
      }
    }
  }
  return order;
}

void keep_needed(const std::vector<const Node*>& sorted, Flow& flow) {
  const auto is_needed = [&](std::string_view name) { return flow[name].is_needed(); };
  for (const Node* node : std::views::reverse(sorted)) {
    if (std::ranges::none_of(node->outputs, is_needed)) continue;
    flow.order.push_back(node);
    for (std::size_t i = 0; i < read_count(*node); ++i) {
      const std::string_view name = read_name(*node, i);
      if (!name.empty()) flow.links[name].consumers.push_back(node);
    }
  }
  std::ranges::reverse(flow.order);
}

void put_constants_first(const Graph& graph, Flow& flow) {
  std::vector<bool> is_constant(graph.nodes.size());
  const auto is_known = [&](std::string_view name) {
    const Links& links = flow[name];
    return name.empty() || links.initializer != nullptr ||
           (links.producer != nullptr && is_constant[links.producer - graph.nodes.data()]);
  };
  for (const Node* node : flow.order) {
    is_constant[node - graph.nodes.data()] = std::ranges::all_of(node->inputs, is_known) &&
                                             std::ranges::all_of(node->captures, is_known);
  }
  std::ranges::stable_partition(
      flow.order, [&](const Node* node) -> bool { return is_constant[node - graph.nodes.data()]; });
}

}  // namespace

const Links& Flow::operator[](std::string_view name) const {
  static const Links none;
  const auto found = links.find(name);
  return found == links.end() ? none : found->second;
}

Flow flow_of(const Graph& graph, const Names& outputs, const Names& cuts) {
  Flow flow{.outputs = outputs};
  if (outputs.empty()) {
    for (const ValueInfo& output : graph.outputs) flow.outputs.push_back(output.name);
  }
  add_definitions(graph, flow);
  for (const std::string_view name : flow.outputs) {
    if (name.empty()) throw InputError("an output has no name");
    flow.links[name].is_output = true;
  }
  for (const std::string_view name : cuts) flow.links[name].is_cut = true;
  keep_needed(sorted_nodes(graph, flow), flow);
  put_constants_first(graph, flow);
  return flow;
}

}  // namespace toolkit::onnx::proto
