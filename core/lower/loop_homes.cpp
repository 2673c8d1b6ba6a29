#include "core/lower/loop_homes.hpp"

#include <algorithm>
#include <vector>

#include "core/graph/control_flow.hpp"

namespace toolkit {
namespace {

/// This is how a subgraph uses its tensors.
struct TensorUses {
  TensorUses(const Workload& workload, SubgraphId id)
      : subgraph(workload.graph.subgraphs[id]),
        writers(producers(subgraph)),
        reads(subgraph.tensors.size()),
        as_input(reads),
        as_output(reads),
        is_bound_to_memory(subgraph.tensors.size()) {
    for (const TensorId input : subgraph.inputs) ++as_input[input];
    for (const TensorId output : subgraph.outputs) ++as_output[output];
    for (OperatorId op = 0; op < std::ssize(subgraph.operators); ++op) {
      const Operator& one = subgraph.operators[op];
      const KernelChoice& kernel = workload.kernel({id, op});
      for (std::size_t i = 0; i < one.inputs.size(); ++i) {
        if (one.inputs[i] == kNoTensor) continue;
        ++reads[one.inputs[i]];
        if (kernel.inputs[i].memories != 0) is_bound_to_memory[one.inputs[i]] = true;
      }
      for (std::size_t i = 0; i < one.outputs.size(); ++i) {
        if (kernel.outputs[i].memories != 0) is_bound_to_memory[one.outputs[i]] = true;
      }
    }
  }

  /// One that a kernel needs in some memory keeps its buffer, since the home's readers may not
  /// agree.
  bool may_live_in(TensorId id, const Tensor& home) const {
    const Tensor& tensor = subgraph.tensors[id];
    return tensor.size() == home.size() && !tensor.is_constant() && !tensor.is_variable &&
           as_input[id] <= 1 && !is_bound_to_memory[id];
  }

  const Subgraph& subgraph;
  std::vector<OperatorId> writers;
  std::vector<std::size_t> reads;
  std::vector<std::size_t> as_input;
  std::vector<std::size_t> as_output;
  std::vector<bool> is_bound_to_memory;
};

/// Returns whether the only reader of `before` can write `after` over it.
bool is_updated_in_place(const Workload& workload, SubgraphId id, const TensorUses& body,
                         TensorId before, TensorId after) {
  const OperatorId writer = body.writers[after];
  if (writer < 0 || body.reads[before] != 1 || body.as_output[after] != 1) return false;
  const Operator& op = body.subgraph.operators[writer];
  const std::size_t slot = std::ranges::find(op.inputs, before) - op.inputs.begin();
  return slot < op.inputs.size() && op.outputs[0] == after && op.callees().empty() &&
         workload.kernel({id, writer}).inputs[slot].allows(TK_SHARE_IN_PLACE) &&
         body.subgraph.tensors[before].elements() == body.subgraph.tensors[after].elements();
}

void add_homes(const Workload& workload, OperatorRef ref, LoopHomes& homes) {
  const Operator& loop = workload.graph[ref];
  const SubgraphId test_id = loop.callees()[0];
  const SubgraphId body_id = loop.callees()[1];
  const TensorUses test(workload, test_id);
  const TensorUses body(workload, body_id);
  const std::size_t slots = std::min({loop.outputs.size(), test.subgraph.inputs.size(),
                                      body.subgraph.inputs.size(), body.subgraph.outputs.size()});
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const TensorRef home{ref.subgraph, loop.outputs[slot]};
    const Tensor& carried = workload.graph[home];
    if (carried.size() == 0 || carried.is_variable) continue;
    const TensorId tested = test.subgraph.inputs[slot];
    if (test.may_live_in(tested, carried)) homes[{test_id, tested}] = home;

    // What moves to another slot needs its own buffer: its home may be written before it is read.
    const TensorId before = body.subgraph.inputs[slot];
    const TensorId after = body.subgraph.outputs[slot];
    if (!body.may_live_in(before, carried) || body.as_output[before] != (before == after ? 1 : 0))
      continue;
    homes[{body_id, before}] = home;
    if (body.may_live_in(after, carried) &&
        is_updated_in_place(workload, body_id, body, before, after)) {
      homes[{body_id, after}] = home;
    }
  }
}

}  // namespace

LoopHomes find_loop_homes(const Workload& workload) {
  LoopHomes homes;
  if (!workload.runtime.shares_loop_values || !workload.pinned.empty() ||
      workload.reachable.size() == 1) {
    return homes;
  }
  const std::vector<std::size_t> calls = count_calls(workload.graph);
  for (const SubgraphId id : workload.reachable) {
    const std::vector<Operator>& operators = workload.graph.subgraphs[id].operators;
    for (OperatorId op = 0; op < std::ssize(operators); ++op) {
      if (operators[op].code != OpCode::WHILE) continue;
      const std::vector<SubgraphId> callees = operators[op].callees();
      if (calls[callees[0]] == 1 && calls[callees[1]] == 1) add_homes(workload, {id, op}, homes);
    }
  }
  return homes;
}

}  // namespace toolkit
