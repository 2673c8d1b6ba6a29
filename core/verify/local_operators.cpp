#include "core/verify/local_operators.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "toolkit/plugin.h"

namespace toolkit::definition {
namespace {

using Integers = std::vector<std::int64_t>;

const Shape& input_shape(const Subgraph& subgraph, const Operator& op, std::size_t slot) {
  static const Shape kAbsent;
  const bool exists = slot < op.inputs.size() && op.inputs[slot] != kNoTensor;
  return exists ? subgraph.tensors[op.inputs[slot]].shape : kAbsent;
}

std::optional<Integers> constant_input(const Subgraph& subgraph, const Operator& op,
                                       std::size_t slot) {
  if (slot >= op.inputs.size() || op.inputs[slot] == kNoTensor) return {};
  return subgraph.tensors[op.inputs[slot]].integers();
}

std::int64_t counted_from_front(std::int64_t axis, const Shape& shape) {
  return axis + (axis < 0 ? std::ssize(shape) : 0);
}

bool lists_axes_to_work_along(OpCode code) {
  constexpr OpCode kCodes[] = {OpCode::SUM,        OpCode::MEAN,       OpCode::REDUCE_PROD,
                               OpCode::REDUCE_MAX, OpCode::REDUCE_MIN, OpCode::REDUCE_ANY,
                               OpCode::REDUCE_ALL, OpCode::ARG_MAX,    OpCode::ARG_MIN,
                               OpCode::CUMSUM,     OpCode::REVERSE_V2};
  return std::ranges::count(kCodes, code) != 0;
}

/// The rows [first, last] that lie within an input of `height` rows.
RowRange inside(std::int64_t first, std::int64_t last, std::int64_t height) {
  first = std::max<std::int64_t>(first, 0);
  last = std::min(last, height - 1);
  if (first > last) return {};
  return {static_cast<std::int32_t>(first), static_cast<std::int32_t>(last + 1)};
}

/// Input row i adds to `taps` output rows, from i x stride - padding on.
std::optional<RowRange> rows_scattered_to(const Subgraph& subgraph, const Operator& op,
                                          RowRange rows) {
  const Shape& filter = input_shape(subgraph, op, 1);
  const std::int64_t stride = op.options.integer("stride_h");
  if (filter.size() != 4 || stride < 1) return {};
  const std::int64_t outputs = subgraph.tensors[op.outputs[0]].shape[1];
  const std::int64_t windows = (outputs + stride - 1) / stride;
  const std::int64_t overhang = (windows - 1) * stride + filter[1] - outputs;
  const bool is_padded = op.options.integer("padding") == TK_PADDING_SAME && overhang > 0;
  const std::int64_t padding = is_padded ? overhang / 2 : 0;
  const std::int64_t lowest_start = std::max<std::int64_t>(rows.first + padding - filter[1] + 1, 0);
  return inside((lowest_start + stride - 1) / stride, (rows.end - 1 + padding) / stride,
                input_shape(subgraph, op, 2)[1]);
}

std::optional<RowRange> rows_mirrored(const Subgraph& subgraph, const Operator& op, RowRange rows) {
  const Shape& input = input_shape(subgraph, op, 0);
  const auto margins = constant_input(subgraph, op, 1);
  if (!margins || margins->size() != 2 * input.size() || (*margins)[2] < 0 ||
      (*margins)[2] > input[1]) {
    return {};
  }
  // REFLECT turns round on the outermost row, and SYMMETRIC half a row beyond it.
  const std::int64_t beyond = op.options.integer("mode") == 0 ? 0 : 1;
  const std::int64_t last = input[1] - 1;
  std::int64_t low = last;
  std::int64_t high = 0;
  for (std::int64_t row = rows.first; row < rows.end; ++row) {
    std::int64_t source = row - (*margins)[2];
    if (source < 0) source = -source - beyond;
    if (source > last) source = 2 * last + beyond - source;
    low = std::min(low, source);
    high = std::max(high, source);
  }
  return inside(low, high, input[1]);
}

std::optional<RowRange> rows_listed(const Subgraph& subgraph, const Operator& op, RowRange rows) {
  const Shape& input = input_shape(subgraph, op, 0);
  const auto indices = constant_input(subgraph, op, 1);
  if (!indices || input_shape(subgraph, op, 1).size() != 1 || rows.empty() ||
      rows.end > std::ssize(*indices) ||
      counted_from_front(op.options.integer("axis"), input) != 1) {
    return {};
  }
  const auto [low, high] =
      std::minmax_element(indices->begin() + rows.first, indices->begin() + rows.end);
  if (*low < 0 || *high >= input[1]) return {};
  return inside(*low, *high, input[1]);
}

std::optional<RowRange> rows_stacked(const Subgraph& subgraph, const Operator& op, std::size_t slot,
                                     RowRange rows) {
  if (counted_from_front(op.options.integer("axis"), input_shape(subgraph, op, slot)) != 1)
    return {};
  std::int64_t above = 0;
  for (std::size_t earlier = 0; earlier < slot; ++earlier) {
    if (input_shape(subgraph, op, earlier).size() < 2) return {};
    above += input_shape(subgraph, op, earlier)[1];
  }
  return inside(rows.first - above, rows.end - 1 - above, input_shape(subgraph, op, slot)[1]);
}

/// Along one axis, a slice that steps forward by `stride` takes `start` first.
struct Cut {
  std::int64_t start = 0;
  std::int64_t stride = 1;
};

/// Nothing unless these are constants, and each entry of them stands for one axis of the input.
std::optional<std::vector<Cut>> cuts_of(const Subgraph& subgraph, const Operator& op) {
  if (op.code != OpCode::SLICE && op.code != OpCode::STRIDED_SLICE) return {};
  const Shape& input = input_shape(subgraph, op, 0);
  const auto starts = constant_input(subgraph, op, 1);
  const auto strides = constant_input(subgraph, op, 3);
  if (!starts || starts->size() > input.size() || starts->size() > 32 ||
      (op.options.integer("ellipsis_mask") | op.options.integer("new_axis_mask")) != 0 ||
      (op.code == OpCode::STRIDED_SLICE && (!strides || strides->size() != starts->size()))) {
    return {};
  }
  std::vector<Cut> cuts(input.size());
  for (std::size_t axis = 0; axis < starts->size(); ++axis) {
    Cut& cut = cuts[axis];
    if (op.code == OpCode::STRIDED_SLICE) cut.stride = (*strides)[axis];
    if (cut.stride < INT32_MIN || cut.stride > INT32_MAX) return {};
    if ((op.options.integer("begin_mask") & std::int64_t{1} << axis) != 0) continue;
    cut.start = std::min<std::int64_t>((*starts)[axis], input[axis]);
    if (cut.start < 0) cut.start = std::max<std::int64_t>(cut.start + input[axis], 0);
  }
  return cuts;
}

std::optional<Along> sliced_along(const Subgraph& subgraph, const Operator& op, std::int64_t axis) {
  const auto cuts = cuts_of(subgraph, op);
  if (!cuts || op.options.integer("offset") != 0) return {};
  Along slice{.before = -(*cuts)[axis].start, .stride = (*cuts)[axis].stride, .across = Integers{}};
  for (std::int64_t other = 0, kept = 0; other < std::ssize(*cuts); ++other) {
    const bool is_dropped = (op.options.integer("shrink_axis_mask") >> other & 1) != 0;
    const auto [start, stride] = (*cuts)[other];
    if (stride < 1) return {};
    if (other == axis) slice.output_axis = is_dropped ? -1 : kept;
    if (other != axis && (start != 0 || stride != 1 || is_dropped))
      slice.across->insert(slice.across->end(), {other, start, stride, is_dropped ? 1 : 0});
    kept += is_dropped ? 0 : 1;
  }
  return slice;
}

std::optional<Along> padded_along(const Subgraph& subgraph, const Operator& op, std::int64_t axis) {
  std::optional<Integers> margins = constant_input(subgraph, op, 1);
  if (!margins || margins->size() != 2 * input_shape(subgraph, op, 0).size()) return {};
  const std::int64_t before = (*margins)[2 * axis];
  margins->erase(margins->begin() + 2 * axis, margins->begin() + 2 * axis + 2);
  return Along{.output_axis = axis, .before = before, .across = margins};
}

/// Returns where an axis goes whose positions the operator keeps apart, or -1.
std::int64_t axis_kept_apart(const Subgraph& subgraph, const Operator& op, std::size_t slot,
                             std::int64_t axis) {
  const Shape& input = input_shape(subgraph, op, slot);
  const Shape& output = subgraph.tensors[op.outputs[0]].shape;
  const Access access = op.kind().access;
  const bool is_last = axis + 1 == std::ssize(input);
  if (op.code == OpCode::SELECT && input != output) return -1;
  if (access == Access::elementwise || op.code == OpCode::ADD_N)
    return axis + std::ssize(output) - std::ssize(input);
  if (op.code == OpCode::CONCATENATION)
    return counted_from_front(op.options.integer("axis"), output) != axis ? axis : -1;
  if (slot != 0) return -1;
  if (access == Access::last_axis) return is_last ? -1 : axis;
  if (access == Access::window) return axis == 0 ? 0 : -1;
  if (const std::vector<bool> gone = reduced_axes(subgraph, op); !gone.empty()) {
    if (gone[axis]) return -1;
    return output.size() == input.size() ? axis
                                         : std::count(gone.begin(), gone.begin() + axis, false);
  }
  if (op.code == OpCode::TRANSPOSE) {
    const Integers order = constant_input(subgraph, op, 1).value_or(Integers{});
    const auto is_it = [&](std::int64_t one) { return counted_from_front(one, input) == axis; };
    return order.empty() ? -1 : std::ranges::find_if(order, is_it) - order.begin();
  }
  const Shape& weights = input_shape(subgraph, op, 1);
  if (weights.size() != 2 || is_last) return -1;
  if (op.code == OpCode::BATCH_MATMUL) return op.options.integer("adj_x") == 0 ? axis : -1;
  if (op.code != OpCode::FULLY_CONNECTED) return -1;
  if (op.options.integer("keep_num_dims") != 0) return weights[1] == input.back() ? axis : -1;
  const bool has_a_vector_each = std::cmp_equal(subgraph.tensors[op.inputs[0]].elements(),
                                                std::int64_t{input[axis]} * weights[1]);
  return has_a_vector_each && std::count(input.begin(), input.begin() + axis, 1) == axis ? 0 : -1;
}

}  // namespace

std::vector<bool> reduced_axes(const Subgraph& subgraph, const Operator& op) {
  const std::optional<Integers> axes = constant_input(subgraph, op, 1);
  if (!axes || !lists_axes_to_work_along(op.code) || op.code == OpCode::CUMSUM ||
      op.code == OpCode::REVERSE_V2) {
    return {};
  }
  const Shape& input = input_shape(subgraph, op, 0);
  std::vector<bool> gone(input.size());
  for (const std::int64_t listed : *axes) {
    const std::int64_t axis = counted_from_front(listed, input);
    if (axis < 0 || axis >= std::ssize(input)) return {};
    gone[axis] = true;
  }
  return gone;
}

std::optional<Along> along(const Subgraph& subgraph, const Operator& op, std::size_t slot,
                           std::int64_t axis) {
  if (op.code == OpCode::SLICE || op.code == OpCode::STRIDED_SLICE)
    return slot == 0 ? sliced_along(subgraph, op, axis) : std::nullopt;
  if (op.kind().access == Access::pad)
    return slot == 0 ? padded_along(subgraph, op, axis) : std::nullopt;
  const std::int64_t kept = axis_kept_apart(subgraph, op, slot, axis);
  const Shape& output = subgraph.tensors[op.outputs[0]].shape;
  if (kept < 0 || kept >= std::ssize(output) ||
      output[kept] != input_shape(subgraph, op, slot)[axis])
    return {};
  return Along{kept};
}

bool works_within_rows(const Subgraph& subgraph, const Operator& op) {
  const Shape& input = input_shape(subgraph, op, 0);
  const Shape& output = subgraph.tensors[op.outputs[0]].shape;
  const std::int64_t axis = op.options.integer("axis");
  if (lists_axes_to_work_along(op.code) || op.code == OpCode::TRANSPOSE) {
    std::optional<Integers> axes = constant_input(subgraph, op, 1);
    if (!axes) return false;
    for (std::int64_t& one : *axes) one = counted_from_front(one, input);
    if (op.code == OpCode::TRANSPOSE) return axes->size() > 2 && (*axes)[0] == 0 && (*axes)[1] == 1;
    return std::ranges::none_of(*axes, [](std::int64_t one) { return one < 2; });
  }
  switch (op.code) {
    case OpCode::CONCATENATION:
    case OpCode::PACK:
    case OpCode::ONE_HOT:
      return counted_from_front(axis, output) >= 2;
    case OpCode::GATHER:
      return counted_from_front(axis, input) >= 2 && op.options.integer("batch_dims") == 0;
    case OpCode::FULLY_CONNECTED:  // Each run of the last axis is one vector.
      return !input.empty() && input_shape(subgraph, op, 1).size() == 2 &&
             input_shape(subgraph, op, 1)[1] == input.back();
    case OpCode::TILE:
    case OpCode::ADD_N:
      return true;
    default:
      return op.kind().access == Access::elementwise || op.kind().access == Access::last_axis;
  }
}

bool has_same_rows(const Subgraph& subgraph, const Operator& op, std::size_t slot) {
  const Shape& input = input_shape(subgraph, op, slot);
  const Shape& output = subgraph.tensors[op.outputs[0]].shape;
  if (input[1] != output[1]) return false;
  if (op.kind().access == Access::elementwise) return input.size() == output.size();
  return slot == 0 || op.kind().access == Access::join || op.code == OpCode::ADD_N;
}

bool moves_rows(const Operator& op) {
  constexpr OpCode kCodes[] = {
      OpCode::TRANSPOSE_CONV, OpCode::MIRROR_PAD,     OpCode::CONCATENATION,  OpCode::SLICE,
      OpCode::STRIDED_SLICE,  OpCode::DEPTH_TO_SPACE, OpCode::SPACE_TO_DEPTH, OpCode::GATHER};
  return op.kind().access == Access::view || std::ranges::count(kCodes, op.code) != 0;
}

std::optional<RowRange> rows_moved(const Subgraph& subgraph, const Operator& op, std::size_t slot,
                                   RowRange output_rows) {
  if (op.code == OpCode::CONCATENATION) return rows_stacked(subgraph, op, slot, output_rows);
  if (slot != (op.code == OpCode::TRANSPOSE_CONV ? 2 : 0)) return {};
  if (op.code == OpCode::TRANSPOSE_CONV) return rows_scattered_to(subgraph, op, output_rows);
  if (op.code == OpCode::GATHER) return rows_listed(subgraph, op, output_rows);
  if (op.code == OpCode::MIRROR_PAD) return rows_mirrored(subgraph, op, output_rows);

  const std::int64_t height = input_shape(subgraph, op, 0)[1];
  const std::int64_t first = output_rows.first;
  const std::int64_t end = output_rows.end;
  if (op.kind().access == Access::view) {  // It reads the same share of the bytes as it writes.
    const std::int64_t outputs = subgraph.tensors[op.outputs[0]].shape[1];
    return inside(first * height / outputs, (end * height - 1) / outputs, height);
  }
  if (op.code == OpCode::DEPTH_TO_SPACE || op.code == OpCode::SPACE_TO_DEPTH) {
    const std::int64_t block = op.options.integer("block_size");
    if (block < 1 || block > INT32_MAX) return {};
    return op.code == OpCode::DEPTH_TO_SPACE ? inside(first / block, (end - 1) / block, height)
                                             : inside(first * block, end * block - 1, height);
  }
  const auto cuts = cuts_of(subgraph, op);
  if (!cuts || op.options.integer("shrink_axis_mask") % 4 != 0) return {};
  const auto [start, stride] = (*cuts)[1];
  if (stride < 1) return {};
  return inside(start + first * stride, start + (end - 1) * stride, height);
}

std::optional<std::uint64_t> run_sliced(const Subgraph& subgraph, const Operator& op) {
  const auto cuts = op.outputs.size() == 1 ? cuts_of(subgraph, op) : std::nullopt;
  if (!cuts || op.inputs[0] == kNoTensor) return {};
  const Tensor& whole = subgraph.tensors[op.inputs[0]];
  const Tensor& part = subgraph.tensors[op.outputs[0]];
  if (part.shape.size() != cuts->size() || part.layout != whole.layout || part.size() == 0 ||
      traits_of(whole.type).block_elements != 1) {
    return {};
  }
  // Its elements come in rising order, so they are a run if the span has room for no others.
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  for (std::size_t axis = 0; axis < cuts->size(); ++axis) {
    const auto [start, stride] = (*cuts)[axis];
    if (stride < 1) return {};
    first = first * whole.shape[axis] + start;
    last = last * whole.shape[axis] + start + (part.shape[axis] - 1) * stride;
  }
  if (last - first + 1 != part.elements() || last >= whole.elements()) return {};
  return first * traits_of(whole.type).block_bytes;
}

}  // namespace toolkit::definition
