#include "core/tiles/cut.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "core/graph/control_flow.hpp"
#include "core/recompute/window_padding.hpp"

namespace toolkit::tiles {
namespace {

/// Integer kernels keep a resize's step in ten fractional bits, and halve it.
constexpr std::int32_t kLargestExactFactor = 512;

class Cutter {
 public:
  Cutter(const Subgraph& subgraph, const Operator& op, std::size_t axis)
      : subgraph_(subgraph),
        op_(op),
        axis_(axis),
        output_(subgraph.tensors[op.outputs[0]].shape),
        rows_(output_[axis]) {}

  std::optional<Cut> cut() const {
    switch (op_.kind().access) {
      case Access::elementwise:
        return broadcast();
      case Access::last_axis:
        return axis_ + 1 < output_.size() ? same_rows(axis_) : std::nullopt;
      case Access::view:
        return reshaped();
      case Access::window:
        return window();
      case Access::pad:
        return padded();
      default:
        return by_code();
    }
  }

 private:
  const Shape& input(std::size_t slot = 0) const {
    return subgraph_.tensors[op_.inputs[slot]].shape;
  }
  std::vector<std::int64_t> table(std::size_t slot) const {
    if (slot >= op_.inputs.size() || op_.inputs[slot] == kNoTensor) return {};
    return subgraph_.tensors[op_.inputs[slot]].integers().value_or(std::vector<std::int64_t>{});
  }
  std::size_t input_axis(std::int64_t axis) const {
    return static_cast<std::size_t>(axis < 0 ? axis + std::ssize(input()) : axis);
  }
  bool is_spatial() const { return output_.size() == 4 && (axis_ == 1 || axis_ == 2); }

  Cut row_for_row(std::vector<CutInput> inputs) const {
    return {op_.code, axis_, std::move(inputs), {rows_, rows_, 1, 1, 1, 0}};
  }

  std::optional<Cut> same_rows(std::size_t axis) const {
    if (axis >= input().size() || input()[axis] != rows_) return {};
    return row_for_row({{0, axis}});
  }

  std::optional<Cut> by_code() const {
    switch (op_.code) {
      case OpCode::CONCATENATION:
        return input_axis(op_.options.integer("axis")) != axis_ ? broadcast() : std::nullopt;
      case OpCode::TRANSPOSE: {
        const std::vector<std::int64_t> order = table(1);
        return axis_ < order.size() ? same_rows(input_axis(order[axis_])) : std::nullopt;
      }
      case OpCode::ARG_MAX:
      case OpCode::ARG_MIN:
      case OpCode::MEAN:
      case OpCode::REDUCE_MAX:
      case OpCode::REDUCE_MIN:
      case OpCode::SUM:
        return reduced();
      case OpCode::RESIZE_BILINEAR:
      case OpCode::RESIZE_NEAREST_NEIGHBOR:
        return resized();
      case OpCode::DEPTH_TO_SPACE:
        return enlarged(0);
      case OpCode::TRANSPOSE_CONV:
        return transposed();
      default:
        return {};
    }
  }

  /// Broadcasting lines up the last axes.
  std::optional<Cut> broadcast() const {
    std::vector<CutInput> inputs;
    const std::size_t from_end = output_.size() - axis_;
    for (std::size_t slot = 0; slot < op_.inputs.size(); ++slot) {
      if (op_.inputs[slot] == kNoTensor || input(slot).size() < from_end) continue;
      const std::size_t axis = input(slot).size() - from_end;
      if (input(slot)[axis] == rows_) inputs.push_back({slot, axis});
    }
    return inputs.empty() ? std::nullopt : std::optional(row_for_row(std::move(inputs)));
  }

  /// The axis survives a reshape if as many elements lie before it.
  std::optional<Cut> reshaped() const {
    const auto outer = [](const Shape& shape, std::size_t axis) {
      return std::accumulate(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(axis),
                             std::int64_t{1}, std::multiplies());
    };
    for (std::size_t axis = 0; axis < input().size(); ++axis) {
      if (input()[axis] == rows_ && outer(input(), axis) == outer(output_, axis_))
        return same_rows(axis);
    }
    return {};
  }

  std::optional<Cut> reduced() const {
    const std::vector<std::int64_t> axes = table(1);
    const auto is_inner = [&](std::int64_t axis) { return input_axis(axis) > axis_; };
    return !axes.empty() && std::ranges::all_of(axes, is_inner) ? same_rows(axis_) : std::nullopt;
  }

  std::optional<Cut> window() const {
    if (!is_spatial()) return {};
    const auto [rows, columns] = window_of(subgraph_, op_);
    return Cut{
        op_.code, axis_, {{0, axis_}}, axis_ == 1 ? rows : columns, 1, axis_ == 1 ? columns : rows};
  }

  std::optional<Cut> padded() const {
    const std::vector<std::int64_t> margins = table(1);
    if (margins.size() != 2 * output_.size() || std::ranges::min(margins) < 0) return {};
    return Cut{op_.code, axis_, {{0, axis_}}, {input()[axis_], rows_, 1, 1, 1, margins[2 * axis_]}};
  }

  /// Each input row gives several output rows of its own.
  std::optional<Cut> enlarged(std::size_t slot) const {
    if (!is_spatial() || input(slot).size() != 4 || rows_ % input(slot)[axis_] != 0) return {};
    const std::int32_t rows = input(slot)[axis_];
    return Cut{op_.code, axis_, {{slot, axis_}}, {rows, rows, 1, 1, 1, 0}, rows_ / rows};
  }

  /// Only with a power of two do the positions in a tile round as those in the whole image.
  std::optional<Cut> resized() const {
    std::optional<Cut> cut = enlarged(0);
    if (!cut || op_.options.integer("align_corners") != 0 || cut->factor > kLargestExactFactor ||
        !std::has_single_bit(static_cast<std::uint32_t>(cut->factor))) {
      return {};
    }
    if (op_.code == OpCode::RESIZE_BILINEAR) {
      cut->along.taps = 3;
      cut->along.padding = 1;
    }
    return cut;
  }

  std::optional<Cut> transposed() const {
    const std::optional<Cut> cut = enlarged(2);
    const std::int64_t stride = op_.options.integer(axis_ == 1 ? "stride_h" : "stride_w");
    return cut && cut->factor == stride && input(1)[axis_] == stride ? cut : std::nullopt;
  }

  const Subgraph& subgraph_;
  const Operator& op_;
  std::size_t axis_;
  const Shape& output_;
  std::int32_t rows_;
};

std::int32_t narrowed(std::int64_t rows) { return static_cast<std::int32_t>(rows); }

/// Returns how far the windows reach past both ends of the input.
Margin margin_of(const WindowAxis& axis) {
  return {narrowed(axis.padding), narrowed(padding_after(axis))};
}

bool is_given_by(std::int64_t padding, const WindowAxis& axis) {
  const bool same = padding == kSamePadding;
  const auto [before, after] = margin_of(axis);
  return before == (same ? (before + after) / 2 : 0) &&
         axis.output == window_outputs(axis.input, axis.taps, axis.stride, axis.dilation, same);
}

/// A pool ignores its padding, which no PAD can imitate. SAME puts the windows of a tile where the
/// whole image has them if both its ends lie whole strides from the image's.
void widen_for_same_padding(const WindowAxis& axis, Tile& tile) {
  const std::int32_t stride = narrowed(axis.stride);
  tile.read.first -= tile.read.first % stride;
  tile.read.end += (narrowed(axis.input) - tile.read.end) % stride;
  tile.written = {tile.read.first / stride, (tile.read.end + stride - 1) / stride};
  tile.padding = kSamePadding;
}

void choose_padding(const Cut& cut, const WindowAxis& along, Tile& tile) {
  for (const std::int64_t padding : {kValidPadding, kSamePadding}) {
    if (!is_given_by(padding, along) || !is_given_by(padding, *cut.across)) continue;
    tile.padding = padding;
    return;
  }
  if (cut.code != OpCode::CONV_2D && cut.code != OpCode::DEPTHWISE_CONV_2D) {
    widen_for_same_padding(cut.along, tile);
    return;
  }
  tile.across = margin_of(*cut.across);
  tile.needs_pad = true;
}

}  // namespace

std::optional<Cut> cut_of(const Subgraph& subgraph, const Operator& op, std::size_t axis) {
  if (op.outputs.size() != 1 || op.inputs.empty() || op.inputs[0] == kNoTensor ||
      !op.intermediates.empty() || !is_pure(subgraph, op)) {
    return {};
  }
  const Tensor& output = subgraph.tensors[op.outputs[0]];
  if (axis >= output.shape.size() || output.shape[axis] < 2 || output.size() == 0) return {};
  return Cutter(subgraph, op, axis).cut();
}

std::optional<Tile> tile_of(const Cut& cut, RowRange wanted) {
  const WindowAxis& axis = cut.along;
  RowRange rows{wanted.first / cut.factor, (wanted.end + cut.factor - 1) / cut.factor};
  if (kind_of(cut.code).access == Access::pad) {
    // A margin goes with the rows next to it, since a PAD needs an input.
    rows.end = std::max(rows.end, narrowed(axis.padding + 1));
    if (rows.end >= axis.padding + axis.input) rows.end = narrowed(axis.output);
  }
  const std::int64_t first = rows.first * axis.stride - axis.padding;
  const std::int64_t end = first + (length_of(rows) - 1) * axis.stride + span_of(axis);
  Tile tile;
  tile.read = {narrowed(std::max<std::int64_t>(first, 0)), narrowed(std::min(end, axis.input))};
  if (tile.read.empty()) return {};
  tile.written = tile.right = {rows.first * cut.factor, rows.end * cut.factor};
  WindowAxis along = axis;
  along.input = length_of(tile.read);
  along.output = length_of(rows);
  along.padding = tile.read.first - first;
  tile.along = margin_of(along);
  if (cut.across) choose_padding(cut, along, tile);
  if (cut.code == OpCode::RESIZE_BILINEAR)
    tile.written = {tile.read.first * cut.factor, tile.read.end * cut.factor};
  return tile;
}

}  // namespace toolkit::tiles
