#include "core/sequences/loop_editor.hpp"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "core/edit/permutation.hpp"

namespace toolkit {
namespace {

void drop_slots(std::vector<TensorId>& tensors, const std::set<std::size_t>& slots) {
  for (const std::size_t slot : std::views::reverse(slots))
    tensors.erase(tensors.begin() + static_cast<std::ptrdiff_t>(slot));
}

std::size_t edit_loop(Graph& graph, Editor& caller, OperatorId id,
                      const std::function<bool(LoopEditor&, std::size_t)>& edit) {
  LoopEditor loop(graph, caller, id);
  std::size_t count = 0;
  for (std::size_t slot = 0; slot < caller.op(id).inputs.size(); ++slot) {
    if (loop.stands_alone(slot) && edit(loop, slot)) ++count;
  }
  Operator op = caller.op(id);
  Subgraph& test = graph.subgraphs[op.callees()[0]];
  Subgraph& body = graph.subgraphs[op.callees()[1]];
  for (auto* tensors : {&op.inputs, &op.outputs, &test.inputs, &body.inputs, &body.outputs})
    drop_slots(*tensors, loop.dropped_slots);
  caller.replace(id, std::move(op));
  return count;
}

}  // namespace

LoopEditor::LoopEditor(Graph& graph, Editor& of_caller, OperatorId loop)
    : count(count_loop(graph, of_caller.subgraph(), of_caller.op(loop))),
      id(loop),
      caller(of_caller),
      test(graph.subgraphs[caller.op(id).callees()[0]]),
      body(graph.subgraphs[caller.op(id).callees()[1]]) {
  for (const auto side : {&Subgraph::inputs, &Subgraph::outputs}) {
    for (const TensorId edge : test.subgraph().*side) ++test_edges_[edge];
    for (const TensorId edge : body.subgraph().*side) ++body_edges_[edge];
  }
}

LoopValue LoopEditor::value(std::size_t slot) const {
  return {caller.op(id).inputs[slot], caller.op(id).outputs[slot], test.subgraph().inputs[slot],
          body.subgraph().inputs[slot], body.subgraph().outputs[slot]};
}

bool LoopEditor::stands_alone(std::size_t slot) const {
  const LoopValue one = value(slot);
  const std::size_t edges = one.is_invariant() ? 2 : 1;
  const Tensor& model = body.tensor(one.before);
  const Tensor* const all[] = {&caller.tensor(one.initial), &caller.tensor(one.result),
                               &test.tensor(one.tested), &model, &body.tensor(one.after)};
  return test_edges_.at(one.tested) == 1 && body_edges_.at(one.before) == edges &&
         body_edges_.at(one.after) == edges && model.size() != 0 &&
         std::ranges::all_of(all, [&](const Tensor* tensor) {
           return tensor->shape == model.shape && same_encoding(*tensor, model) &&
                  can_permute(*tensor) && !tensor->is_variable;
         });
}

void LoopEditor::set_initial(std::size_t slot, TensorId tensor) {
  Operator op = caller.op(id);
  const TensorId old = std::exchange(op.inputs[slot], tensor);
  caller.replace(id, std::move(op));
  caller.erase_if_unused(old);
}

void LoopEditor::set_result(std::size_t slot, TensorId tensor) {
  Operator op = caller.op(id);
  op.outputs[slot] = tensor;
  caller.replace(id, std::move(op));
}

std::size_t edit_loop_values(Graph& graph,
                             const std::function<bool(LoopEditor&, std::size_t slot)>& edit) {
  const std::vector<std::size_t> calls = count_calls(graph);
  const auto is_own_loop = [&](const Operator& op) {
    return op.code == OpCode::WHILE && calls[op.callees()[0]] == 1 && calls[op.callees()[1]] == 1;
  };
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    if (std::ranges::none_of(subgraph.operators, is_own_loop)) continue;
    Editor caller(subgraph);
    for (const OperatorId id : caller.operators()) {
      if (!caller.is_erased(id) && is_own_loop(caller.op(id)))
        count += edit_loop(graph, caller, id, edit);
    }
  }
  return count;
}

}  // namespace toolkit
