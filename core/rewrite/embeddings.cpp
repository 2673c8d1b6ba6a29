#include "core/rewrite/embeddings.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace toolkit {
namespace {

/// A lookup would read uint8 as int8.
bool is_signed_table(const Tensor& table) {
  return table.is_constant() && !table.encoded && !table.shape.empty() &&
         (table.type == ElementType::int8 || table.type == ElementType::int4);
}

/// Rows that are known ahead are better folded.
bool picks_rows(const Editor& editor, const Operator& op, TensorId table) {
  return op.code == OpCode::GATHER && op.inputs[0] == table && is_pure(editor.subgraph(), op) &&
         op.options.integer("axis") == 0 && op.options.integer("batch_dims") == 0 &&
         !editor.tensor(op.inputs[1]).is_constant() && editor.tensor(op.outputs[0]).size() != 0;
}

/// Returns the lookup, between the views that make its indices a list and its rows the result.
std::vector<Operator> as_lookup(Editor& editor, const Operator& gather, TensorId stored) {
  const auto count = static_cast<std::int32_t>(editor.tensor(gather.inputs[1]).elements());
  const auto listed = [&](TensorId id, Shape shape) {
    Tensor list = editor.tensor(id);
    list.name += "/listed";
    list.shape = std::move(shape);
    list.shape_signature.clear();
    return editor.add_tensor(std::move(list));
  };
  Shape shape = editor.tensor(stored).shape;
  shape[0] = count;
  const TensorId indices = listed(gather.inputs[1], {count});
  const TensorId rows = listed(gather.outputs[0], std::move(shape));
  return {editor.make_reshape(gather.inputs[1], indices),
          {.code = OpCode::EMBEDDING_LOOKUP,
           .inputs = {indices, stored},
           .outputs = {rows},
           .origin = gather.origin},
          editor.make_reshape(rows, gather.outputs[0])};
}

/// Any other reader would need the table in floats all the same.
bool look_up_stored_rows(Editor& editor, const RewriteSettings& settings, OperatorId dequantize) {
  const TensorId stored = editor.op(dequantize).inputs[0];
  const TensorId real = editor.op(dequantize).outputs[0];
  if (!is_signed_table(editor.tensor(stored)) || editor.is_output(real)) return false;
  std::map<OperatorId, std::vector<Operator>> lookups;
  for (const OperatorId reader : std::set(editor.readers(real))) {
    const Operator gather = editor.op(reader);
    if (!picks_rows(editor, gather, real)) return false;
    const std::vector<Operator>& made = lookups[reader] = as_lookup(editor, gather, stored);
    const auto can_run = [&](const Operator& op) {
      return has_runner(editor, settings, op) &&
             (op.code == OpCode::RESHAPE || keeps_runner(editor, settings, gather, op));
    };
    if (!std::ranges::all_of(made, can_run)) return false;
  }
  for (auto& [reader, made] : lookups) replace_with_all(editor, reader, std::move(made));
  editor.erase(dequantize);
  return true;
}

}  // namespace

std::size_t keep_embeddings_quantized(Editor& editor, const RewriteSettings& settings) {
  if (!settings.native) return 0;
  std::size_t count = 0;
  for (const OperatorId id : editor.operators()) {
    if (editor.op(id).code != OpCode::DEQUANTIZE || !is_pure(editor.subgraph(), editor.op(id)))
      continue;
    if (look_up_stored_rows(editor, settings, id)) ++count;
  }
  return count;
}

}  // namespace toolkit
