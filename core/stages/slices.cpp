#include <algorithm>

#include "core/edit/permutation.hpp"
#include "core/graph/geometry.hpp"
#include "core/graph/layout.hpp"
#include "core/graph/rows.hpp"
#include "core/stages/stages.hpp"

namespace toolkit {
namespace {

/// Each slice is a step, with code of its own.
constexpr std::size_t kMostSlices = 16;

std::optional<std::size_t> axis_within_rows(const Editor& editor, const Operator& split) {
  const Tensor& whole = editor.tensor(split.inputs[leading_input(split)]);
  std::optional<std::vector<std::int64_t>> axes{{split.options.integer("axis")}};
  if (split.code != OpCode::UNPACK)
    axes = editor.tensor(split.inputs[split.code == OpCode::SPLIT ? 0 : 2]).integers();
  if (!axes || axes->size() != 1 || !has_rows(whole) || height_of(whole) == 1) return {};
  const std::int64_t axis = axes->front() + (axes->front() < 0 ? std::ssize(whole.shape) : 0);
  if (axis < 2 || axis >= std::ssize(whole.shape)) return {};
  return axis;
}

/// It takes the positions from `start` on along `axis`. An UNPACK's part lacks that axis.
Operator slice_for(Editor& editor, TensorId whole, TensorId part, std::size_t axis,
                   std::int64_t start) {
  const Shape shape = editor.tensor(whole).shape;
  const Tensor result = editor.tensor(part);
  std::vector<std::int64_t> begins(shape.size());
  std::vector<std::int64_t> extents(shape.begin(), shape.end());
  const bool drops_axis = result.shape.size() < shape.size();
  begins[axis] = start;
  extents[axis] = drops_axis ? start + 1 : result.shape[axis];
  Operator slice{.code = OpCode::SLICE,
                 .inputs = {whole, editor.add_integers(result.name + "/begin", begins),
                            editor.add_integers(result.name + "/extent", extents)},
                 .outputs = {part}};
  if (drops_axis) {
    slice.code = OpCode::STRIDED_SLICE;
    slice.inputs.push_back(
        editor.add_integers(result.name + "/strides", std::vector<std::int64_t>(shape.size(), 1)));
    slice.options.set("shrink_axis_mask", std::int64_t{1} << axis);
  }
  return slice;
}

/// A slice that steps backwards may keep its input's shape, but is no run of its bytes.
bool is_one_run(const Subgraph& subgraph, const Operator& op) {
  return slice_axes(subgraph, op) && contiguous_parts(subgraph, op);
}

}  // namespace

std::size_t slice_splits(Editor& editor, const RewriteSettings& settings) {
  if (!settings.native) return 0;
  std::size_t count = 0;
  for (const OperatorId id : editor.operators()) {
    if (editor.op(id).kind().access != Access::split) continue;
    const Operator split = editor.op(id);
    const std::optional<std::size_t> axis = axis_within_rows(editor, split);
    const auto makes_rows = [&](TensorId part) { return has_rows(editor.tensor(part)); };
    if (!axis || split.outputs.size() > kMostSlices || !is_pure(editor.subgraph(), split) ||
        !std::ranges::all_of(split.outputs, makes_rows)) {
      continue;
    }
    std::vector<Operator> slices;
    std::int64_t start = 0;
    for (const TensorId part : split.outputs) {
      slices.push_back(slice_for(editor, split.inputs[leading_input(split)], part, *axis, start));
      start += split.code == OpCode::UNPACK ? 1 : editor.tensor(part).shape[*axis];
    }
    const auto may_replace = [&](const Operator& slice) {
      return keeps_runner(editor, settings, split, slice);
    };
    if (!std::ranges::all_of(slices, may_replace)) continue;
    replace_with_all(editor, id, std::move(slices));
    ++count;
  }
  return count;
}

std::size_t remove_whole_slices(Editor& editor, const RewriteSettings& settings) {
  if (!settings.native) return 0;
  std::size_t count = 0;
  for (const OperatorId id : editor.operators()) {
    const Operator& op = editor.op(id);
    if (op.outputs.size() != 1 || !is_pure(editor.subgraph(), op) ||
        (op.kind().access != Access::split && !is_one_run(editor.subgraph(), op))) {
      continue;
    }
    const TensorId source = op.inputs[leading_input(op)];
    const Tensor& from = editor.tensor(source);
    const Tensor& to = editor.tensor(op.outputs[0]);
    if (from.shape == to.shape && same_encoding(from, to) && editor.bypass(id, source)) ++count;
  }
  return count;
}

}  // namespace toolkit
