// The reductions, the positions of extremes, and the softmaxes.
#include <algorithm>
#include <cfloat>

#include "core/formats/onnx/math/reduce.hpp"
#include "core/formats/onnx/math/table.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::math {
namespace {

/// It holds what every Reduce operator reads.
class Reduction {
 public:
  explicit Reduction(Node& node)
      : builder_(node.builder()), keeps_axes_(node.flag("keepdims", true)) {
    const std::int64_t since = node.is("ReduceSum") ? 13 : 18;
    const bool may_do_nothing = node.opset() >= since && node.flag("noop_with_empty_axes");
    const Extents asked = node.integers_or_input("axes", 1, since).value_or(Extents());
    x_ = node.input(0);
    for (const std::int64_t axis : asked) axes_.push_back(axis_among(axis, x_.rank()));
    std::ranges::sort(axes_);
    axes_.erase(std::ranges::unique(axes_).begin(), axes_.end());
    if (asked.empty() && !may_do_nothing) axes_ = axes_from(0, x_.rank());
  }

  Term operand() const { return {builder_, x_}; }
  const Axes& axes() const { return axes_; }
  Term sum(const Term& term) const { return reduce(OpCode::SUM, term, axes_); }

  /// Drops the reduced axes, unless the node keeps them.
  Values results(const Value& reduced) const {
    Extents shape;
    for (std::size_t axis = 0; axis < reduced.rank(); ++axis) {
      if (keeps_axes_ || !std::ranges::binary_search(axes_, axis))
        shape.push_back(reduced.shape[axis]);
    }
    return {builder_.reshape(reduced, shape)};
  }
  Values results(const Term& reduced) const { return results(reduced.value()); }

 private:
  Builder& builder_;
  bool keeps_axes_;
  Value x_;
  Axes axes_;
};

/// Calls `convert` with the input and the axis. Before opset 13, that is all the axes from `axis`
/// on, as one.
template <class Convert>
Values on_scores(Node& node, Convert convert) {
  const bool joins_axes = node.opset() < 13;
  const std::int64_t asked = node.integer("axis", joins_axes ? 1 : -1);
  const Value x = node.input(0);
  const std::size_t axis = axis_among(asked, x.rank());
  if (x.elements() == 0) return {x};
  Extents shape = x.shape;
  if (joins_axes) {
    shape[axis] = product_of(std::span(x.shape).subspan(axis));
    shape.resize(axis + 1);
  }
  Builder& builder = node.builder();
  return {builder.reshape(convert(builder.reshape(x, shape), axis), x.shape)};
}

}  // namespace

Values convert_reduction(Node& node, OpCode code) {
  const Reduction reduction(node);
  return reduction.results(
      reduce(node.builder(), code, node.input(0), reduction.axes(), node.result()));
}

Values reduce_l1(Node& node) {
  const Reduction reduction(node);
  return reduction.results(reduction.sum(abs(reduction.operand())));
}

Values reduce_l2(Node& node) {
  const Reduction reduction(node);
  return reduction.results(sqrt(reduction.sum(square(reduction.operand()))));
}

Values reduce_sum_square(Node& node) {
  const Reduction reduction(node);
  return reduction.results(reduction.sum(square(reduction.operand())));
}

Values reduce_log_sum(Node& node) {
  const Reduction reduction(node);
  return reduction.results(log(reduction.sum(reduction.operand())));
}

Values reduce_log_sum_exp(Node& node) {
  const Reduction reduction(node);
  const Term x = reduction.operand();
  if (!x.is_real()) require_type(x.value(), {});
  const Term largest =
      at_least(at_most(reduce(OpCode::REDUCE_MAX, x, reduction.axes()), FLT_MAX), -FLT_MAX);
  return reduction.results(log(reduction.sum(exp(x - largest))) + largest);
}

Values convert_position(Node& node, OpCode code) {
  const std::int64_t asked = node.integer("axis", 0);
  const bool keeps_axis = node.flag("keepdims", true);
  const bool prefers_last = node.flag("select_last_index");
  Builder& builder = node.builder();
  Value x = node.input(0);
  const std::size_t axis = axis_among(asked, x.rank());
  const std::int64_t last = x.shape[axis] - 1;
  if (prefers_last) x = slice(builder, x, axis, {last, last + 1, -1});
  Term position(builder, position_of_extreme(builder, code, x, axis, ElementType::int64));
  if (prefers_last) position = static_cast<double>(last) - position;
  Extents shape = position.shape();
  if (!keeps_axis) shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  return {position.reshaped(shape).value()};
}

Values convert_softmax(Node& node, OpCode code) {
  return on_scores(node, [&](const Value& x, std::size_t axis) {
    return normalized(node.builder(), code, x, axis, node.result());
  });
}

std::optional<Value> spelled_log_softmax(Node& node) {
  const auto before = [](const std::optional<Node>& reader, std::size_t input, const char* type) {
    const auto producer = reader ? reader->producer(input) : std::nullopt;
    return producer && producer->is(type) ? producer : std::nullopt;
  };
  auto total = before(before(node, 1, "Log"), 0, "ReduceSum");
  const auto power = before(total, 0, "Exp");
  if (!power || power->input_name(0) != node.input_name(0) || !total->flag("keepdims", true) ||
      (total->has_input(1) && !total->known_input(1))) {
    return {};
  }
  const Extents axes = total->integers_or_input("axes", 1, 13).value_or(Extents());
  if (axes.size() != 1) return {};
  const Value x = node.input(0);
  return normalized(node.builder(), OpCode::LOG_SOFTMAX, x, axis_among(axes[0], x.rank()));
}

Values hardmax(Node& node) {
  return on_scores(node, [&](const Value& value, std::size_t axis) {
    Builder& builder = node.builder();
    const Term x(builder, value);
    const Term best(builder,
                    position_of_extreme(builder, OpCode::ARG_MAX, value, axis, ElementType::int32));
    const Term positions = positions_along(builder, ElementType::int32, x.shape(), axis);
    return operate(OpCode::EQUAL, best, positions).as(x.type()).value();
  });
}

}  // namespace toolkit::onnx::math
