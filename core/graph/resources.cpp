#include "core/graph/resources.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

class Tracer {
 public:
  explicit Tracer(const Graph& graph) : graph_(graph) {}

  void visit(OperatorRef ref) {
    const Operator& op = graph_[ref];
    check_operands(ref);
    if (op.code == OpCode::VAR_HANDLE) declare(ref);
    if (op.code == OpCode::ASSIGN_VARIABLE) hold(ref, op.inputs[1]);
    if (op.code == OpCode::READ_VARIABLE) hold(ref, op.outputs[0]);
    for (const SubgraphId callee : op.callees()) {
      pass(ref, op.code == OpCode::IF ? 1 : 0, callee, graph_.subgraphs[callee].inputs);
    }
    if (op.code == OpCode::WHILE) pass(ref, 0, ref.subgraph, op.outputs);
  }

  Resources resources;

 private:
  /// No kernel runs these, so no plugin's refusal keeps them from running.
  void check_operands(OperatorRef ref) const {
    const Operator& op = graph_[ref];
    const auto is_handle = [&](TensorId id) {
      return graph_[TensorRef{ref.subgraph, id}].type == ElementType::resource;
    };
    const auto require = [&](bool holds, const char* what) {
      if (!holds) throw InputError(describe(graph_, ref), ": ", what);
    };
    if (op.code == OpCode::VAR_HANDLE) {
      require(op.outputs.size() == 1 && is_handle(op.outputs[0]), "it must give one resource");
    } else if (op.code == OpCode::READ_VARIABLE) {
      require(op.outputs.size() == 1 && !is_handle(op.outputs[0]), "it must give one value");
    } else if (op.code == OpCode::ASSIGN_VARIABLE) {
      require(op.outputs.empty() && !is_handle(op.inputs[1]),
              "it must take a value, and give none");
    } else if (op.code == OpCode::CALL_ONCE) {
      require(op.outputs.empty() && graph_.subgraphs[op.callees()[0]].inputs.empty(),
              "it can neither pass a tensor nor give one");
    }
  }

  void declare(OperatorRef ref) {
    const Operator& op = graph_[ref];
    const std::pair key(op.options.text("container"), op.options.text("shared_name"));
    const auto [entry, added] = by_name_.try_emplace(key, resources.variables.size());
    if (added) resources.variables.push_back({key.first, key.second});
    resources.handles[{ref.subgraph, op.outputs[0]}] = entry->second;
  }

  void hold(OperatorRef ref, TensorId value) {
    const auto handle = resources.handles.find({ref.subgraph, graph_[ref].inputs[0]});
    if (handle == resources.handles.end()) {
      throw InputError(describe(graph_, ref), ": its variable comes from no VAR_HANDLE");
    }
    const Tensor& tensor = graph_[TensorRef{ref.subgraph, value}];
    ResourceVariable& variable = resources.variables[handle->second];
    variable.size = std::max(variable.size, tensor.size());
    variable.alignment = std::max(variable.alignment, traits_of(tensor.type).alignment);
  }

  void pass(OperatorRef ref, std::size_t first, SubgraphId to, const std::vector<TensorId>& ids) {
    const std::vector<TensorId>& inputs = graph_[ref].inputs;
    for (std::size_t i = 0; i < ids.size() && first + i < inputs.size(); ++i) {
      const auto handle = resources.handles.find({ref.subgraph, inputs[first + i]});
      if (handle == resources.handles.end()) continue;
      const auto passed = resources.handles.emplace(TensorRef{to, ids[i]}, handle->second).first;
      if (passed->second != handle->second) {
        throw InputError(describe(graph_, TensorRef{to, ids[i]}), " stands for two variables");
      }
    }
  }

  const Graph& graph_;
  std::map<std::pair<std::string, std::string>, std::size_t> by_name_;
};

}  // namespace

Resources find_resources(const Graph& graph, const std::vector<SubgraphId>& subgraphs) {
  Tracer tracer(graph);
  for (const SubgraphId id : std::vector(subgraphs.rbegin(), subgraphs.rend())) {
    for (OperatorId op = 0; op < std::ssize(graph.subgraphs[id].operators); ++op) {
      tracer.visit({id, op});
    }
  }
  return std::move(tracer.resources);
}

}  // namespace toolkit
