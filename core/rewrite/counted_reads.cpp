#include "core/rewrite/counted_reads.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/shapes/shape_rules.hpp"

namespace toolkit {
namespace {

class CountedReader {
 public:
  CountedReader(Subgraph& subgraph, const Operator& op, const KnownValues& values,
                const std::map<std::size_t, std::size_t>& axes)
      : subgraph_(subgraph),
        op_(op),
        query_(subgraph, op, values),
        axes_(axes),
        slot_(axes.begin()->first),
        axis_(axes.begin()->second),
        shape_(query_.shape(slot_)) {}

  std::optional<CountedRead> read() {
    if (auto fillers = absorbing_fillers()) return CountedRead{*std::move(fillers)};
    const auto outputs = grown_axes();
    if (!outputs) return {};
    if (outputs->empty()) {
      const auto neutral = neutral_of_reduction();
      if (!neutral) return {};
      return CountedRead{{{0, *neutral}}};
    }
    if (!keeps_entries_apart(outputs->front())) return {};
    return CountedRead{harmless_fillers(), *outputs};
  }

 private:
  using Fillers = std::map<std::size_t, Filler>;
  using Axes = std::map<std::size_t, std::size_t>;

  bool is_only(std::size_t slot) const { return axes_.size() == 1 && slot_ == slot; }
  bool is_last_axis() const { return axis_ + 1 == shape_.size(); }

  /// These operators pass over entries that hold the right filler.
  std::optional<Fillers> absorbing_fillers() const {
    using enum OpCode;
    const bool is_pair = axes_ == Axes{{0, 0}, {1, 0}};
    if (op_.code == RANK) return Fillers{};
    if (op_.code == WHERE) return Fillers{{0, Filler::zero_bytes}};
    if (op_.code == SCATTER_ND && is_pair && !is_last_axis())
      return Fillers{{0, Filler::zero_bytes}, {1, Filler::zero_bytes}};
    if ((op_.code == NON_MAX_SUPPRESSION_V4 || op_.code == NON_MAX_SUPPRESSION_V5) && is_pair)
      return Fillers{{1, Filler::lowest}};
    return {};
  }

  std::optional<Filler> neutral_of_reduction() const {
    using enum OpCode;
    if (!is_only(0)) return {};
    if (op_.code == SUM || op_.code == REDUCE_ANY) return Filler::zero;
    if (op_.code == REDUCE_MAX) return Filler::lowest;
    if (op_.code == REDUCE_MIN) return Filler::highest;
    // A quantised product is rescaled at each factor.
    if (op_.code == REDUCE_ALL ||
        (op_.code == REDUCE_PROD && query_.input(0).quantization.scales.empty())) {
      return Filler::one;
    }
    return {};
  }

  /// Returns the shapes that the operator would give if the counted axes had this extent.
  OutputShapes shapes_with(std::int64_t extent) {
    const auto resize = [&](std::int64_t to) {
      for (const auto& [slot, axis] : axes_)
        subgraph_.tensors[op_.inputs[slot]].shape[axis] = static_cast<std::int32_t>(to);
    };
    ShapeRule* const rule = shape_rule_of(op_.code);
    if (rule == nullptr || extent > INT32_MAX) return {};
    OutputShapes shapes;
    resize(extent);
    try {
      shapes = rule(query_);
    } catch (const InputError&) {  // The operator takes only the room's size.
      shapes.clear();
    }
    resize(shape_[axis_]);
    return shapes;
  }

  /// Returns for each output the one axis that grows in proportion to the counted one, or no axes
  /// if no output grows at all.
  std::optional<std::vector<CarriedAxis>> grown_axes() {
    const std::int64_t room = shape_[axis_];
    const std::int64_t more = 2 * room + 1;
    const OutputShapes shapes = shapes_with(more);
    if (shapes.size() != op_.outputs.size()) return {};
    std::vector<CarriedAxis> grown;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const Shape& shape = subgraph_.tensors[op_.outputs[i]].shape;
      if (shape.size() != shapes[i].size()) return {};
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == shapes[i][axis]) continue;
        const std::int64_t factor = shape[axis] / room;
        if (grown.size() != i || shape[axis] % room != 0 || shapes[i][axis] != factor * more)
          return {};
        grown.push_back({axis, factor});
      }
    }
    if (!grown.empty() && grown.size() != shapes.size()) return {};
    return grown;
  }

  bool has_as_many_runs(const CarriedAxis& output) const {
    const Extents shape(query_.output().shape.begin(), query_.output().shape.end());
    return product_of(std::span(shape).first(output.axis)) ==
           product_of(std::span(shape_).first(axis_));
  }

  bool slices_forwards() const {
    const auto strides = query_.integers(3);
    return strides && std::ranges::all_of(*strides, [](std::int64_t step) { return step > 0; });
  }

  /// Returns whether each entry of the outputs comes from the inputs' entry at its place alone.
  bool keeps_entries_apart(const CarriedAxis& output) const {
    using enum OpCode;
    const Access access = op_.kind().access;
    if (access == Access::view) return is_only(0) && has_as_many_runs(output);
    if (output.factor != 1) return false;
    if (access == Access::elementwise) return true;
    if (access == Access::join) {
      return axes_.size() == op_.inputs.size() &&
             std::ranges::all_of(axes_, [&](const auto& one) { return one.second == axis_; });
    }
    if (access == Access::split) return is_only(op_.code == SPLIT ? 1 : 0);
    if (access == Access::window) return is_only(0) && axis_ == 0;
    if (access == Access::last_axis) return is_only(0) && !is_last_axis();
    switch (op_.code) {
      case GATHER:
        return (is_only(0) || is_only(1)) && query_.option("batch_dims") == 0;
      case GATHER_ND:
        return is_only(0) || (is_only(1) && !is_last_axis());
      case FULLY_CONNECTED:
        return is_only(0) && !is_last_axis() && shape_.back() == query_.shape(1).back() &&
               has_as_many_runs(output);
      case STRIDED_SLICE:
        return is_only(0) && slices_forwards();
      case RESIZE_BILINEAR:
      case RESIZE_NEAREST_NEIGHBOR:
      case ARG_MAX:
      case ARG_MIN:
      case EMBEDDING_LOOKUP:
      case FAKE_QUANT:
      case MEAN:
      case ONE_HOT:
      case REDUCE_ALL:
      case REDUCE_ANY:
      case REDUCE_MAX:
      case REDUCE_MIN:
      case REDUCE_PROD:
      case SLICE:
      case SUM:
      case TOPK_V2:
      case TRANSPOSE:
        return is_only(0);
      default:
        return false;
    }
  }

  /// Some kernels fail the run for a value out of range, which an unused entry must not be.
  Fillers harmless_fillers() const {
    using enum OpCode;
    const auto where_integer = [&](std::size_t slot, Filler filler) {
      const bool may_fail = axes_.contains(slot) && query_.input(slot).type != ElementType::float32;
      return may_fail ? Fillers{{slot, filler}} : Fillers{};
    };
    switch (op_.code) {
      case GATHER:
      case GATHER_ND:
        return where_integer(1, Filler::zero_bytes);
      case EMBEDDING_LOOKUP:
        return where_integer(0, Filler::zero_bytes);
      case DIV:
      case FLOOR_DIV:
      case FLOOR_MOD:
      case POW:
        return where_integer(1, Filler::one);
      case LOG:
      case RSQRT:
      case SQRT:
        return where_integer(0, Filler::one);
      default:
        return {};
    }
  }

  Subgraph& subgraph_;
  const Operator& op_;
  ShapeQuery query_;
  const Axes& axes_;
  // These are of the first counted input.
  std::size_t slot_;
  std::size_t axis_;
  Extents shape_;
};

}  // namespace

std::optional<CountedRead> read_of_counted(Subgraph& subgraph, const Operator& op,
                                           const KnownValues& values,
                                           const std::map<std::size_t, std::size_t>& axes) {
  return CountedReader(subgraph, op, values, axes).read();
}

}  // namespace toolkit
