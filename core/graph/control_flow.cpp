#include "core/graph/control_flow.hpp"

#include <algorithm>
#include <span>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

struct Tensors {
  const Subgraph& subgraph;
  std::span<const TensorId> ids;
};

void check_passed(const Tensors& from, const Tensors& to) {
  if (from.ids.size() != to.ids.size()) {
    throw InputError("it passes ", counted(from.ids.size(), "tensor"), " where ", to.ids.size(),
                     " belong");
  }
  for (std::size_t i = 0; i < to.ids.size(); ++i) {
    if (from.ids[i] == kNoTensor) throw InputError("an input is absent");
    const Tensor& source = from.subgraph.tensors[from.ids[i]];
    const Tensor& destination = to.subgraph.tensors[to.ids[i]];
    if (source.type != destination.type || source.size() != destination.size() ||
        destination.is_constant()) {
      throw InputError("it passes ", type_and_shape(source), " to ", in_quotes(destination.name),
                       ", which is ",
                       destination.is_constant() ? "a constant" : type_and_shape(destination));
    }
  }
}

void check_condition(const Subgraph& subgraph, const std::vector<TensorId>& ids) {
  if (ids.empty() || subgraph.tensors[ids[0]].type != ElementType::boolean ||
      subgraph.tensors[ids[0]].size() != 1) {
    throw InputError("its condition is not a single bool");
  }
}

}  // namespace

void check_control_flow(const Graph& graph, OperatorRef ref) {
  const Operator& op = graph[ref];
  if (op.code != OpCode::IF && op.code != OpCode::WHILE) return;
  const Subgraph& caller = graph.subgraphs[ref.subgraph];
  const Subgraph& first = graph.subgraphs[op.callees()[0]];
  const Subgraph& second = graph.subgraphs[op.callees()[1]];
  with_context(describe(graph, ref), [&] {
    const Tensors inputs{caller, std::span(op.inputs).subspan(op.code == OpCode::IF ? 1 : 0)};
    check_passed(inputs, {first, first.inputs});
    check_passed(inputs, {second, second.inputs});
    check_passed({second, second.outputs}, {caller, op.outputs});
    if (op.code == OpCode::IF) {
      check_condition(caller, op.inputs);
      check_passed({first, first.outputs}, {caller, op.outputs});
    } else {
      check_condition(first, first.outputs);
      check_passed(inputs, {caller, op.outputs});
    }
  });
}

std::vector<std::size_t> count_calls(const Graph& graph) {
  std::vector<std::size_t> calls(graph.subgraphs.size());
  ++calls.front();
  for (const Signature& signature : graph.signatures) ++calls[signature.subgraph];
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      for (const SubgraphId callee : op.callees()) ++calls[callee];
    }
  }
  return calls;
}

bool is_run_by_host(const Operator& op) {
  return !op.callees().empty() || op.code == OpCode::VAR_HANDLE ||
         op.code == OpCode::READ_VARIABLE || op.code == OpCode::ASSIGN_VARIABLE;
}

bool is_pure(const Subgraph& subgraph, const Operator& op) {
  const auto is_state = [&](TensorId id) {
    return id != kNoTensor && subgraph.tensors[id].is_variable;
  };
  return op.kind().purity == Purity::pure && std::ranges::none_of(op.inputs, is_state) &&
         std::ranges::none_of(op.outputs, is_state);
}

}  // namespace toolkit
