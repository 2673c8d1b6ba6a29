// Converters spell a dilated convolution as an ordinary one on a batch of the input's phases. No
// such batch has rows.
#include <algorithm>

#include "core/edit/permutation.hpp"
#include "core/graph/geometry.hpp"
#include "core/quant/hybrid.hpp"
#include "core/stages/stages.hpp"

namespace toolkit {
namespace {

struct Dilated {
  Operator to_batch;
  Operator layer;
  Operator to_space;
};

/// Returns the operator that alone reads the tensor, or a view of it.
OperatorId reader_past_view(const Editor& editor, TensorId tensor) {
  const OperatorId reader = editor.only_reader(tensor);
  if (reader == kNoOperator || editor.op(reader).inputs[0] != tensor) return kNoOperator;
  return is_plain_view(editor.subgraph(), editor.op(reader))
             ? reader_past_view(editor, editor.op(reader).outputs[0])
             : reader;
}

/// A hybrid one quantises each phase by that phase's own range.
bool is_plain_convolution(const Editor& editor, const Operator& op) {
  if (op.code != OpCode::CONV_2D && op.code != OpCode::DEPTHWISE_CONV_2D) return false;
  if (is_hybrid(editor.subgraph(), op)) return false;
  const auto [rows, columns] = window_of(editor.subgraph(), op);
  return op.options.integer("padding") == kValidPadding && is_pure(editor.subgraph(), op) &&
         std::max({rows.stride, columns.stride, rows.dilation, columns.dilation}) == 1;
}

/// Returns the axes of the convolution that the phases' spatial axes became.
std::vector<std::size_t> spatial_axes(const Shape& phases, const Shape& image) {
  if (phases == image) return {1, 2};
  if (phases.size() != 3) return {};
  if (image == Shape{phases[0], 1, phases[1], phases[2]}) return {2};
  if (image == Shape{phases[0], phases[1], 1, phases[2]}) return {1};
  return {};
}

/// Returns the operators that do the work, with views before and after, or none.
std::vector<Operator> undilated(Editor& editor, const Dilated& found) {
  const auto& [to_batch, layer, to_space] = found;
  const Tensor input = editor.tensor(to_batch.inputs[0]);
  const Tensor output = editor.tensor(to_space.outputs[0]);
  Tensor padded = editor.tensor(layer.inputs[0]);
  Tensor result = editor.tensor(layer.outputs[0]);
  const auto blocks = editor.tensor(to_batch.inputs[1]).integers();
  const auto margins = editor.tensor(to_batch.inputs[2]).integers();
  const auto crops = editor.tensor(to_space.inputs[2]).integers();
  const auto axes = spatial_axes(editor.tensor(to_batch.outputs[0]).shape, padded.shape);
  const Shape& phases = editor.tensor(to_space.inputs[0]).shape;
  if (!blocks || !margins || !crops || blocks != editor.tensor(to_space.inputs[1]).integers() ||
      axes.empty() || blocks->size() != axes.size() || margins->size() != 2 * axes.size() ||
      crops->size() != margins->size() || input.size() == 0 || output.size() == 0 ||
      !same_encoding(input, padded) || !same_encoding(result, output) ||
      (spatial_axes(phases, result.shape) != axes && phases.size() == 4) ||
      phases.size() != input.shape.size() || phases.front() != result.shape.front() ||
      phases.back() != result.shape.back()) {
    return {};
  }

  Tensor image = padded;
  image.shape[0] = padded.shape[0] = result.shape[0] = input.shape[0];
  Operator dilated = layer;
  std::vector<std::int64_t> paddings(8);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axes[i];
    const std::int64_t before = paddings[2 * axis] = (*margins)[2 * i] - (*crops)[2 * i];
    const std::int64_t after = paddings[2 * axis + 1] = (*margins)[2 * i + 1] - (*crops)[2 * i + 1];
    if (before < 0 || after < 0) return {};
    image.shape[axis] = input.shape[i + 1];
    padded.shape[axis] = static_cast<std::int32_t>(before + input.shape[i + 1] + after);
    result.shape[axis] = output.shape[i + 1];
    dilated.options.set(axis == 1 ? "dilation_h_factor" : "dilation_w_factor", (*blocks)[i]);
  }
  const auto add = [&](Tensor tensor, const char* suffix) {
    tensor.name += suffix;
    tensor.shape_signature.clear();
    return editor.add_tensor(std::move(tensor));
  };
  TensorId source = add(image, "/unbatched");
  std::vector operators{editor.make_reshape(to_batch.inputs[0], source)};
  if (padded.shape != image.shape) {
    const TensorId table = editor.add_integers(padded.name + "/paddings", paddings, {4, 2});
    operators.push_back(
        {.code = OpCode::PAD, .inputs = {source, table}, .outputs = {add(padded, "/padded")}});
    source = operators.back().outputs[0];
  }
  dilated.inputs[0] = source;
  dilated.outputs[0] = add(result, "/unbatched");
  operators.push_back(dilated);
  operators.push_back(editor.make_reshape(dilated.outputs[0], to_space.outputs[0]));
  return operators;
}

}  // namespace

std::size_t fold_dilations(Editor& editor, const RewriteSettings& settings) {
  if (!settings.native) return 0;
  std::size_t count = 0;
  for (const OperatorId first : editor.operators()) {
    const Operator& op = editor.op(first);
    if (op.code != OpCode::SPACE_TO_BATCH_ND || op.inputs.size() != 3 ||
        !is_pure(editor.subgraph(), op)) {
      continue;
    }
    const OperatorId middle = reader_past_view(editor, op.outputs[0]);
    if (middle == kNoOperator || !is_plain_convolution(editor, editor.op(middle))) continue;
    const OperatorId last = reader_past_view(editor, editor.op(middle).outputs[0]);
    if (last == kNoOperator || editor.op(last).code != OpCode::BATCH_TO_SPACE_ND ||
        editor.op(last).inputs.size() != 3) {
      continue;
    }
    const Dilated found{op, editor.op(middle), editor.op(last)};
    std::vector<Operator> operators = undilated(editor, found);
    const auto can_run = [&](const Operator& made) {
      return made.code == found.layer.code ? keeps_runner(editor, settings, found.layer, made)
                                           : has_runner(editor, settings, made);
    };
    if (operators.empty() || !std::ranges::all_of(operators, can_run)) continue;
    replace_with_all(editor, last, std::move(operators));
    for (TensorId tensor = found.to_space.inputs[0]; tensor != found.to_batch.inputs[0];) {
      const OperatorId writer = editor.producer(tensor);
      tensor = editor.op(writer).inputs[0];
      editor.erase(writer);
    }
    ++count;
  }
  return count;
}

}  // namespace toolkit
