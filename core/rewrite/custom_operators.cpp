#include "core/rewrite/custom_operators.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/graph/geometry.hpp"
#include "core/shapes/custom_shapes.hpp"
#include "core/shapes/signal_shapes.hpp"

namespace toolkit {
namespace {

/// The builtin's SAME padding follows from the output's size, and comes out as MediaPipe's.
bool make_builtin_transpose(Editor& editor, OperatorId id) {
  const Operator op = editor.op(id);
  if (!custom_output_shapes({editor.subgraph(), op, {}})) return false;
  const StructOptions options = *struct_options(op, 2);
  const Tensor output = editor.tensor(op.outputs[0]);
  const TensorId shape =
      editor.add_integers(output.name + "/shape", {output.shape.begin(), output.shape.end()});
  Operator builtin{.code = OpCode::TRANSPOSE_CONV,
                   .inputs = {shape, op.inputs[1], op.inputs[0], op.inputs[2]},
                   .outputs = op.outputs,
                   .origin = op.origin};
  builtin.options.set("padding", options.same_padding ? kSamePadding : kValidPadding);
  builtin.options.set("stride_w", options.sizes[0]);
  builtin.options.set("stride_h", options.sizes[1]);
  editor.replace(id, std::move(builtin));
  return true;
}

bool make_results_real(Editor& editor, OperatorId id) {
  bool changed = false;
  for (const TensorId result : editor.op(id).outputs) {
    Tensor& tensor = editor.tensor(result);
    if (tensor.type == ElementType::float32 || !editor.readers(result).empty()) continue;
    tensor.type = ElementType::float32;
    tensor.quantization = {};
    changed = true;
  }
  return changed;
}

}  // namespace

std::size_t adapt_custom_operators(Graph& graph, const IsTaken& is_taken) {
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    Editor editor(subgraph);
    for (const OperatorId id : editor.operators()) {
      const bool transposes = is_custom(editor.op(id), kTransposeWithBias);
      if (!transposes && !is_custom(editor.op(id), kDetection)) continue;
      if (is_taken(editor.subgraph(), editor.op(id))) continue;
      if (transposes ? make_builtin_transpose(editor, id) : make_results_real(editor, id)) ++count;
    }
  }
  return count;
}

std::size_t add_signal_state(Graph& graph, const IsTaken& is_taken) {
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    for (Operator& op : subgraph.operators) {
      std::vector<Tensor> state = signal_state({subgraph, op, {}});
      if (state.empty() || is_taken(subgraph, op)) continue;
      for (Tensor& variable : state) {
        op.inputs.push_back(static_cast<TensorId>(subgraph.tensors.size()));
        subgraph.tensors.push_back(std::move(variable));
      }
      ++count;
    }
  }
  return count;
}

std::size_t fold_dequantize_into_detection(Editor& editor, const RewriteSettings& settings) {
  if (!settings.native || !settings.runner) return 0;
  std::size_t count = 0;
  for (const OperatorId id : editor.operators()) {
    if (!is_custom(editor.op(id), kDetection)) continue;
    // One that the profile declares expects the operands that the file gives it.
    const std::string runner = settings.runner(editor.subgraph(), editor.op(id));
    if (std::ranges::count(settings.runners, runner) == 0) continue;
    for (std::size_t slot = 0; slot < editor.op(id).inputs.size(); ++slot) {
      Operator changed = editor.op(id);
      const TensorId real = changed.inputs[slot];
      if (real == kNoTensor) continue;
      const OperatorId source = editor.producer(real, OpCode::DEQUANTIZE);
      if (source == kNoOperator || !is_pure(editor.subgraph(), editor.op(source))) continue;
      changed.inputs[slot] = editor.op(source).inputs[0];
      if (settings.runner(editor.subgraph(), changed) != runner) continue;
      editor.replace(id, std::move(changed));
      editor.erase_if_unused(real);
      ++count;
    }
  }
  return count;
}

}  // namespace toolkit
