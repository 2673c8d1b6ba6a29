// Turns channels-first inputs and outputs into channels-last ones. It adds the transposes that keep
// the rest of the model as it is; the clean-up then cancels them against the model's own.
#include <algorithm>
#include <map>

#include "core/edit/neutral.hpp"
#include "core/passes/passes.hpp"

namespace toolkit {
namespace {

Permutation channels_last_order() { return {0, 2, 3, 1}; }

/// Files do not state layouts. Tensors that share one are channels first if a transpose to or from
/// channels last says so, and no convolution or pool takes them as they are.
bool are_channels_first(const Editor& editor, const std::set<TensorId>& tensors) {
  bool transposed = false;
  bool windowed = false;
  const auto look_at = [&](OperatorId id, const Permutation& telling) {
    if (id == kNoOperator) return;
    const Operator& op = editor.op(id);
    transposed = transposed || permutation_of(editor.subgraph(), op) == telling;
    windowed = windowed || op.kind().access == Access::window || op.code == OpCode::TRANSPOSE_CONV;
  };
  for (const TensorId tensor : tensors) {
    look_at(editor.producer(tensor), inverse(channels_last_order()));
    for (const OperatorId reader : editor.readers(tensor)) look_at(reader, channels_last_order());
  }
  return transposed && !windowed;
}

}  // namespace

std::set<TensorId> channels_first_edges(const Editor& editor) {
  std::set<TensorId> edges(editor.subgraph().inputs.begin(), editor.subgraph().inputs.end());
  edges.insert(editor.subgraph().outputs.begin(), editor.subgraph().outputs.end());
  std::map<TensorId, bool> by_region;
  for (const std::vector<OperatorId>& region : neutral_regions(editor)) {
    std::set<TensorId> tensors;
    for (const OperatorId id : region) {
      for (const TensorId tensor : permuted_operands(editor.subgraph(), editor.op(id))) {
        if (!editor.tensor(tensor).is_constant()) tensors.insert(tensor);
      }
    }
    const bool is_channels_first = are_channels_first(editor, tensors);
    for (const TensorId tensor : tensors) by_region[tensor] = is_channels_first;
  }
  std::erase_if(edges, [&](TensorId edge) {
    const Tensor& tensor = editor.tensor(edge);
    return tensor.is_constant() || tensor.is_variable ||
           !(by_region.contains(edge) ? by_region[edge] : are_channels_first(editor, {edge}));
  });
  return edges;
}

std::size_t make_edges_channels_last(Editor& editor, const RewriteSettings& /*settings*/) {
  const std::set<TensorId> edges = channels_first_edges(editor);
  for (const TensorId edge : edges) {
    const TensorId inner = editor.add_tensor(editor.tensor(edge));
    editor.tensor(inner).name += "/nchw";
    editor.tensor(edge) = permuted(editor.tensor(edge), channels_last_order());
    editor.redirect(edge, inner);
    const OperatorId writer = editor.producer(edge);
    if (writer == kNoOperator) {
      editor.insert_after(writer,
                          editor.make_transpose(edge, inner, inverse(channels_last_order())));
      continue;
    }
    Operator changed = editor.op(writer);
    std::ranges::replace(changed.outputs, edge, inner);
    editor.replace(writer, std::move(changed));
    editor.insert_after(writer, editor.make_transpose(inner, edge, channels_last_order()));
  }
  return edges.size();
}

}  // namespace toolkit
