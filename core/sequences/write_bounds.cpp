#include "core/sequences/write_bounds.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/graph/about.hpp"
#include "core/sequences/indices.hpp"

namespace toolkit {
namespace {

/// Returns a copy of `index` that only a run in which it lies in [0, places) gets. Only then is its
/// quotient by `places` 0, and a GATHER from a table of one zero fails for any other.
TensorId add_checked_index(Editor& editor, OperatorId next, TensorId index, std::int64_t places) {
  const Tensor like = editor.tensor(index);
  const auto apply = [&](OpCode code, std::vector<TensorId> inputs, const char* suffix,
                         ElementType type) {
    const TensorId result =
        editor.add_tensor({.name = like.name + suffix, .type = type, .shape = like.shape});
    editor.insert_before(next, {.code = code, .inputs = std::move(inputs), .outputs = {result}});
    return result;
  };
  constexpr ElementType kNarrow = ElementType::int32;
  const TensorId narrow =
      like.type == kNarrow ? index : apply(OpCode::CAST, {index}, "/narrow", kNarrow);
  const TensorId divisor = editor.add_integers(like.name + "/places", {places});
  editor.tensor(divisor).shape.clear();
  const TensorId quotient = apply(OpCode::FLOOR_DIV, {narrow, divisor}, "/outside", kNarrow);
  Tensor table = encoded_like(like, "/table", {1});
  table.data = Bytes(std::vector<std::uint8_t>(table.size()));
  const TensorId zero =
      apply(OpCode::GATHER, {editor.add_tensor(std::move(table)), quotient}, "/check", like.type);
  return apply(OpCode::ADD, {index, zero}, "/checked", like.type);
}

/// Returns whether it added a check. The corner is a constant, or as add_corner() made it.
bool bound_write(Editor& editor, OperatorId id, const LoopCount& count, bool adds_checks) {
  const std::vector<TensorId> operands = editor.op(id).inputs;
  const Shape whole = editor.tensor(operands[0]).shape;
  const Shape item = editor.tensor(operands[1]).shape;
  const std::vector<SliceIndex> corner = slice_indices(editor, operands[2]);
  if (item.size() != whole.size() || corner.size() != whole.size()) return false;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    const std::int64_t places = std::int64_t{whole[axis]} - item[axis] + 1;
    const std::optional<IndexEnds> ends = ends_of(corner[axis], count);
    if (!ends) {
      if (!adds_checks) return false;
      const OperatorId writer = editor.producer(operands[2]);
      Operator join = editor.op(writer);
      join.inputs[axis] = add_checked_index(editor, writer, join.inputs[axis], places);
      editor.replace(writer, std::move(join));
      return true;
    }
    for (const std::int64_t index : *ends) {
      if (index >= 0 && index < places) continue;
      throw InputError("it writes ", counted(item[axis], "item"), " at index ", index,
                       ", but the sequence has ", whole[axis]);
    }
  }
  return false;
}

}  // namespace

std::size_t bound_writes(Graph& graph, const Graph& file, SubgraphId entry, bool adds_checks) {
  std::map<SubgraphId, LoopCount> counts = counts_of_bodies(graph);
  std::size_t count = 0;
  for (const SubgraphId id : reachable_subgraphs(graph, entry)) {
    const auto is_made = [&](const Operator& op) {
      return op.code == OpCode::DYNAMIC_UPDATE_SLICE && op.origin.index >= 0 &&
             file[OperatorRef{id, op.origin.index}].code != op.code;
    };
    if (std::ranges::none_of(graph.subgraphs[id].operators, is_made)) continue;
    Editor editor(graph.subgraphs[id]);
    for (const OperatorId op : editor.operators()) {
      if (!is_made(editor.op(op))) continue;
      about(file, OperatorRef{id, editor.op(op).origin.index},
            [&] { count += bound_write(editor, op, counts[id], adds_checks) ? 1 : 0; });
    }
  }
  return count;
}

}  // namespace toolkit
