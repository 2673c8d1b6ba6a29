#include "core/hops/time_map.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "core/edit/permutation.hpp"
#include "core/graph/control_flow.hpp"
#include "core/graph/geometry.hpp"
#include "core/quant/hybrid.hpp"

namespace toolkit::hops {
namespace {

std::int32_t rank_of(const Tensor& tensor) {
  return static_cast<std::int32_t>(tensor.shape.size());
}

bool can_be_cut(const Tensor& tensor) {
  return can_permute(tensor) && tensor.size() != 0 && tensor.quantization.scales.size() <= 1;
}

bool lists_reduced_axes(OpCode code) {
  using enum OpCode;
  constexpr OpCode kCodes[] = {MEAN,       SUM,        REDUCE_MAX, REDUCE_MIN, REDUCE_PROD,
                               REDUCE_ANY, REDUCE_ALL, ARG_MAX,    ARG_MIN};
  return std::ranges::count(kCodes, code) != 0;
}

/// It looks at an operator whose inputs either have time or never change.
class TimeMapper {
 public:
  TimeMapper(const Subgraph& subgraph, const Operator& op, const std::vector<std::int32_t>& axes,
             std::vector<std::size_t> slots)
      : subgraph_(subgraph),
        op_(op),
        axes_(axes),
        slots_(std::move(slots)),
        input_(subgraph.tensors[op.inputs[slots_[0]]]),
        output_(subgraph.tensors[op.outputs[0]]),
        axis_(axes[op.inputs[slots_[0]]]) {}

  std::optional<TimeMap> map() const {
    const Access access = op_.kind().access;
    if (access == Access::elementwise || op_.code == OpCode::ADD_N) return elementwise();
    if (op_.code == OpCode::CONCATENATION) return joined();
    if (!reads_only_first() || is_hybrid(subgraph_, op_)) return {};
    if (access == Access::last_axis) return axis_ + 1 < rank_of(input_) ? rows_at(axis_) : kNone;
    if (access == Access::window) return window();
    if (access == Access::pad) return padded();
    if (access == Access::view) return viewed();
    if (lists_reduced_axes(op_.code)) return reduced_within_rows();
    if (op_.code == OpCode::FULLY_CONNECTED || op_.code == OpCode::BATCH_MATMUL) return dense();
    if (const auto order = permutation_of(subgraph_, op_))
      return rows_at(static_cast<std::int32_t>(inverse(*order)[axis_]));
    return sliced();
  }

  std::optional<Fold> fold() const {
    using enum OpCode;
    const bool adds = op_.code == AVERAGE_POOL_2D || op_.code == MEAN || op_.code == SUM;
    const bool compares =
        op_.code == MAX_POOL_2D || op_.code == REDUCE_MAX || op_.code == REDUCE_MIN;
    // Float additions must keep their order.
    const bool is_quantized =
        input_.quantization.scales.size() == 1 &&
        (input_.type == ElementType::int8 || input_.type == ElementType::uint8 ||
         input_.type == ElementType::int16);
    if (!reads_only_first() || op_.options.integer("fused_activation_function") != 0 ||
        !(adds ? is_quantized : compares && same_encoding(input_, output_))) {
      return {};
    }
    Fold fold{input_.shape[axis_], axis_, axis_};
    if (compares) fold.extreme = op_.code == REDUCE_MIN ? REDUCE_MIN : REDUCE_MAX;
    const bool is_pool = op_.kind().access == Access::window;
    const std::vector<bool> reduced = is_pool ? pooled_axes(fold.rows) : listed_axes();
    if (reduced.empty() || !reduced[axis_]) return {};
    for (std::int32_t axis = 0; axis < rank_of(input_); ++axis) {
      if (!reduced[axis] || input_.shape[axis] == 1) continue;
      fold.first_axis = std::min(fold.first_axis, axis);
      fold.last_axis = std::max(fold.last_axis, axis);
    }
    for (std::int32_t axis = fold.first_axis; axis < fold.last_axis; ++axis) {
      if (!reduced[axis] && input_.shape[axis] != 1) return {};
    }
    // Of two float zeros, the first in memory wins.
    if (input_.type == ElementType::float32 && fold.first_axis != axis_) return {};
    return fold;
  }

 private:
  static constexpr std::nullopt_t kNone = std::nullopt;

  bool reads_only_first() const { return slots_ == std::vector<std::size_t>{0}; }

  std::optional<TimeMap> rows_at(std::int32_t axis) const {
    if (axis >= rank_of(output_) || output_.shape[axis] != input_.shape[axis_]) return {};
    return TimeMap{slots_, axis};
  }

  /// Broadcasting lines up the last axes. A constant must be the same at all times.
  std::optional<TimeMap> elementwise() const {
    const std::int32_t from_end = rank_of(input_) - axis_;
    for (const TensorId id : op_.inputs) {
      if (id == kNoTensor) continue;
      const Tensor& operand = subgraph_.tensors[id];
      const std::int32_t axis = rank_of(operand) - from_end;
      const bool fits =
          axes_[id] == kNoAxis ? axis < 0 || operand.shape[axis] == 1 : axes_[id] == axis;
      if (!fits || (op_.code == OpCode::SELECT && operand.shape != output_.shape)) return {};
    }
    return rows_at(rank_of(output_) - from_end);
  }

  std::optional<TimeMap> joined() const {
    const auto agrees = [&](TensorId id) { return id != kNoTensor && axes_[id] == axis_; };
    return std::ranges::all_of(op_.inputs, agrees) ? rows_at(axis_) : kNone;
  }

  std::optional<TimeMap> window() const {
    if (axis_ == 0) return rows_at(0);
    if (axis_ == 3) return {};
    const Window both = window_of(subgraph_, op_);
    const WindowAxis& along = axis_ == 1 ? both.rows : both.columns;
    return TimeMap{slots_, axis_, along.stride, (along.taps - 1) * along.dilation + 1,
                   along.padding};
  }

  std::optional<TimeMap> padded() const {
    const auto margins = subgraph_.tensors[op_.inputs[1]].integers();
    const bool has_value = op_.inputs.size() > 2 && op_.inputs[2] != kNoTensor;
    if (!margins || std::ssize(*margins) != std::int64_t{2} * rank_of(input_) ||
        std::ranges::min(*margins) < 0 || !same_encoding(input_, output_) ||
        (has_value && !subgraph_.tensors[op_.inputs[2]].is_constant())) {
      return {};
    }
    return TimeMap{.slots = slots_, .axis = axis_, .before = (*margins)[std::int64_t{2} * axis_]};
  }

  /// A view may group rows, as one that makes frames of a flat input does.
  std::optional<TimeMap> viewed() const {
    const std::int64_t outer = elements_in(input_.shape, 0, axis_);
    const std::int32_t rows = input_.shape[axis_];
    for (std::int32_t axis = 0; axis < rank_of(output_); ++axis) {
      const std::int32_t extent = output_.shape[axis];
      if (extent == 1 || elements_in(output_.shape, 0, axis) != outer) continue;
      if (rows % extent == 0) return TimeMap{slots_, axis, rows / extent, rows / extent};
    }
    return {};
  }

  std::vector<bool> listed_axes() const {
    const auto listed = subgraph_.tensors[op_.inputs[1]].integers();
    if (!listed) return {};
    std::vector<bool> reduced(input_.shape.size());
    for (const std::int64_t axis : *listed) {
      if (axis < -rank_of(input_) || axis >= rank_of(input_)) return {};
      reduced[(axis + rank_of(input_)) % rank_of(input_)] = true;
    }
    return reduced;
  }

  /// A pool of one output row may leave out its input's last rows.
  std::vector<bool> pooled_axes(std::int32_t& rows) const {
    if (axis_ != 1 && axis_ != 2) return {};
    const Window both = window_of(subgraph_, op_);
    const auto [along, across] =
        axis_ == 1 ? std::pair(both.rows, both.columns) : std::pair(both.columns, both.rows);
    const bool covers = across.output == 1 && across.taps - across.padding >= across.input;
    if (along.output != 1 || (!covers && (across.taps != 1 || across.stride != 1))) return {};
    rows = static_cast<std::int32_t>(std::min(along.taps - along.padding, along.input));
    return {false, axis_ == 1 || covers, axis_ == 2 || covers, false};
  }

  std::optional<TimeMap> reduced_within_rows() const {
    const std::vector<bool> reduced = listed_axes();
    if (reduced.empty() || reduced[axis_]) return {};
    if (rank_of(output_) == rank_of(input_)) return rows_at(axis_);
    return rows_at(
        static_cast<std::int32_t>(std::count(reduced.begin(), reduced.begin() + axis_, false)));
  }

  /// The layer must take each frame apart from the others.
  std::optional<TimeMap> dense() const {
    const Shape& weights = subgraph_.tensors[op_.inputs[1]].shape;
    if (weights.size() != 2 || axis_ + 1 == rank_of(input_)) return {};
    if (op_.code == OpCode::BATCH_MATMUL)
      return op_.options.integer("adj_x") == 0 ? rows_at(axis_) : kNone;
    if (op_.options.integer("keep_num_dims") != 0)
      return input_.shape.back() == weights[1] ? rows_at(axis_) : kNone;
    const bool is_list_of_frames =
        rank_of(output_) == 2 && elements_in(input_.shape, 0, axis_) == 1 &&
        elements_in(input_.shape, axis_ + 1, rank_of(input_)) == weights[1];
    return is_list_of_frames ? rows_at(0) : kNone;
  }

  std::optional<TimeMap> sliced() const {
    const auto cuts = slice_axes(subgraph_, op_);
    const auto goes_back = [](const SliceAxis& cut) { return cut.step < 1; };
    if (!cuts || std::ranges::any_of(*cuts, goes_back) || !same_encoding(input_, output_) ||
        op_.options.integer("offset") != 0) {
      return {};
    }
    const auto shrunk = static_cast<std::uint32_t>(op_.options.integer("shrink_axis_mask"));
    if (rank_of(output_) + std::popcount(shrunk) != rank_of(input_)) return {};
    const bool loses_time = (shrunk >> axis_ & 1) != 0;
    const std::int32_t axis = axis_ - std::popcount(shrunk & ((1U << axis_) - 1));
    const SliceAxis cut = (*cuts)[axis_];
    return TimeMap{slots_, loses_time ? kNoAxis : axis, cut.step, 1, -cut.first};
  }

  const Subgraph& subgraph_;
  const Operator& op_;
  const std::vector<std::int32_t>& axes_;
  std::vector<std::size_t> slots_;
  const Tensor& input_;  // It is the first that has time, along `axis_`.
  const Tensor& output_;
  std::int32_t axis_;
};

}  // namespace

std::int64_t elements_in(const Shape& shape, std::int64_t first, std::int64_t end) {
  return std::accumulate(shape.begin() + first, shape.begin() + end, std::int64_t{1},
                         std::multiplies());
}

Timing trace_time(const Subgraph& subgraph, const std::vector<std::int32_t>& input_axes) {
  Timing timing{.axes = std::vector(subgraph.tensors.size(), kNoAxis)};
  std::vector<bool> changes(subgraph.tensors.size());
  for (std::size_t i = 0; i < subgraph.inputs.size(); ++i) {
    timing.axes[subgraph.inputs[i]] = input_axes[i];
    changes[subgraph.inputs[i]] = true;
  }
  for (const Operator& op : subgraph.operators) {
    std::optional<TimeMap>& map = timing.maps.emplace_back();
    std::optional<Fold>& fold = timing.folds.emplace_back();
    std::vector<std::size_t> slots;
    bool can_slide = is_pure(subgraph, op) && op.outputs.size() == 1;
    for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
      const TensorId id = op.inputs[slot];
      if (id == kNoTensor || !changes[id]) continue;
      slots.push_back(slot);
      can_slide = can_slide && timing.axes[id] != kNoAxis && can_be_cut(subgraph.tensors[id]);
    }
    for (const TensorId id : op.outputs) changes[id] = !slots.empty() || !is_pure(subgraph, op);
    if (!can_slide || slots.empty() || !can_be_cut(subgraph.tensors[op.outputs[0]])) continue;
    const TimeMapper mapper(subgraph, op, timing.axes, std::move(slots));
    map = mapper.map();
    fold = mapper.fold();
    if (map && map->axis != kNoAxis && subgraph.tensors[op.outputs[0]].shape[map->axis] > 1)
      timing.axes[op.outputs[0]] = map->axis;
  }
  return timing;
}

}  // namespace toolkit::hops
