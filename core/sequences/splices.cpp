#include "core/sequences/splices.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/edit/permutation.hpp"
#include "core/sequences/indices.hpp"
#include "core/shapes/input_shapes.hpp"

namespace toolkit {
namespace {

/// A SLICE that keeps all of every axis but one.
struct AxisSlice {
  TensorId source;
  SliceIndex begin;
  SliceIndex size;
};

std::optional<AxisSlice> slice_along(const Editor& editor, TensorId part, std::size_t axis,
                                     std::size_t rank) {
  const OperatorId writer = editor.producer(part, OpCode::SLICE);
  if (writer == kNoOperator) return {};
  const std::vector<TensorId>& operands = editor.op(writer).inputs;
  if (operands.size() != 3 || operands[0] == kNoTensor) return {};
  const Tensor& source = editor.tensor(operands[0]);
  const std::vector<SliceIndex> begins = slice_indices(editor, operands[1]);
  const std::vector<SliceIndex> sizes = slice_indices(editor, operands[2]);
  if (begins.size() != rank || sizes.size() != rank || source.is_variable ||
      !same_encoding(source, editor.tensor(part))) {
    return {};
  }
  for (std::size_t other = 0; other < rank; ++other) {
    const bool is_fixed = source.shape.size() == rank && !is_free(source, other);
    const bool is_whole = sizes[other].is(-1) || (is_fixed && sizes[other].is(source.shape[other]));
    if (other != axis && !(begins[other].is(0) && is_whole)) return {};
  }
  return AxisSlice{operands[0], begins[axis], sizes[axis]};
}

/// Returns whether the item has a fixed extent along the axis, and may be as wide as the sequence.
bool may_be_item(const Tensor& item, const Tensor& sequence, std::size_t axis) {
  if (is_free(item, axis) || !same_encoding(item, sequence)) return false;
  for (std::size_t other = 0; other < std::min(item.shape.size(), sequence.shape.size()); ++other) {
    const bool is_open = other == axis || is_free(item, other) || is_free(sequence, other);
    if (!is_open && item.shape[other] != sequence.shape[other]) return false;
  }
  return true;
}

bool is_all_along(const Tensor& item, const Tensor& sequence, std::size_t axis) {
  return sequence.shape.size() == item.shape.size() && !is_free(sequence, axis) &&
         sequence.shape[axis] == item.shape[axis];
}

void erase_unused_chain(Editor& editor, TensorId tensor) {
  std::vector<TensorId> open{tensor};
  while (!open.empty()) {
    const TensorId last = open.back();
    open.pop_back();
    const OperatorId writer = last == kNoTensor ? kNoOperator : editor.producer(last);
    if (writer == kNoOperator) continue;
    editor.erase_if_unused(last);
    const std::vector<TensorId>& inputs = editor.op(writer).inputs;
    if (editor.is_erased(writer)) open.insert(open.end(), inputs.begin(), inputs.end());
  }
}

bool is_join_of_three(const Operator& op) {
  return op.code == OpCode::CONCATENATION && op.inputs.size() == 3 && op.outputs.size() == 1 &&
         std::ranges::count(op.inputs, kNoTensor) == 0 &&
         op.options.integer("fused_activation_function") == 0;
}

bool replace_splice(Editor& editor, OperatorId id) {
  if (editor.is_erased(id) || !is_join_of_three(editor.op(id))) return false;
  const Operator join = editor.op(id);
  const Tensor item = editor.tensor(join.inputs[1]);
  const std::size_t rank = item.shape.size();
  const std::int64_t given = join.options.integer("axis");
  const auto axis = static_cast<std::size_t>(given < 0 ? given + std::ssize(item.shape) : given);
  if (axis >= rank) return false;
  const auto head = slice_along(editor, join.inputs[0], axis, rank);
  const auto tail = slice_along(editor, join.inputs[2], axis, rank);
  if (!head || !tail || head->source != tail->source || !head->begin.is(0) || !tail->size.is(-1) ||
      head->size.base != tail->begin.base ||
      head->size.offset + item.shape[axis] != tail->begin.offset ||
      !may_be_item(item, editor.tensor(head->source), axis) ||
      !same_encoding(item, editor.tensor(join.outputs[0]))) {
    return false;
  }
  if (head->size.base != kNoTensor) {
    const TensorId corner = add_corner(editor, id, head->size.holder, axis, rank);
    editor.replace(id, {.code = OpCode::DYNAMIC_UPDATE_SLICE,
                        .inputs = {head->source, join.inputs[1], corner},
                        .outputs = join.outputs,
                        .origin = join.origin});
  } else if (!head->size.is(0) || !is_all_along(item, editor.tensor(head->source), axis) ||
             !editor.bypass(id, join.inputs[1])) {
    return false;
  }
  erase_unused_chain(editor, join.inputs[0]);
  erase_unused_chain(editor, join.inputs[2]);
  return true;
}

}  // namespace

std::size_t replace_splices(Graph& graph) {
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    if (std::ranges::none_of(subgraph.operators, is_join_of_three)) continue;
    Editor editor(subgraph);
    for (const OperatorId id : editor.operators()) count += replace_splice(editor, id) ? 1 : 0;
  }
  if (count != 0) remove_unused_tensors(graph);
  return count;
}

}  // namespace toolkit
