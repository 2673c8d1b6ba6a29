// These add elements at the ends of axes, or take some away.
#include <algorithm>
#include <utility>

#include "core/formats/onnx/movement/indices.hpp"
#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/held_order.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {
namespace {

/// Cuts off the margins that are negative, and makes them 0.
Value cropped(Builder& builder, const Value& x, Margins& margins) {
  std::vector<Stretch> stretches;
  for (auto& [before, after] : margins) {
    if (!std::in_range<std::int32_t>(before) || !std::in_range<std::int32_t>(after))
      throw InputError("a pad does not fit 32 bits");
    const std::int64_t extent = x.shape[stretches.size()];
    const std::int64_t size = before + extent + after;
    if (size < 0) throw InputError("it cuts off more than an axis has");
    const std::int64_t first = std::clamp<std::int64_t>(-before, 0, extent);
    const std::int64_t count = std::clamp<std::int64_t>(extent + after, first, extent) - first;
    stretches.push_back({first, count});
    before = std::clamp<std::int64_t>(before, 0, size);
    after = size - count - before;
  }
  return slice(builder, x, stretches);
}

Value padded_with(Builder& builder, Value x, const Margins& margins, const Value& fill) {
  if (x.is_computed()) {
    // PAD writes the zero point of its tensor, which plain integers may lie in.
    const bool is_plain_pad =
        (x.is_quantized() || x.type == ElementType::float32) &&
        std::ranges::equal(fill.data ? fill.data->text() : "", zero_like(x).data->text());
    return pad(builder, x, margins, is_plain_pad ? Value() : builder.reshape(fill, {1}));
  }
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const auto margin = [&](std::size_t side) {
      Extents shape = x.shape;
      shape[axis] = margins[axis][side];
      return expand(builder, fill, shape);
    };
    x = concatenate(builder, {margin(0), x, margin(1)}, axis);
  }
  return x;
}

/// Returns the element of an axis that this mode of Pad shows at `place`, which may be outside it.
std::int64_t source_of_place(std::string_view mode, std::int64_t place, std::int64_t extent) {
  if (mode == "edge") return std::clamp<std::int64_t>(place, 0, extent - 1);
  const std::int64_t period = mode == "wrap" ? extent : 2 * extent - 2;
  const std::int64_t phase = (place % period + period) % period;
  return phase < extent ? phase : period - phase;
}

/// Fills the margins with the value's own elements.
Value continued(Builder& builder, Value x, const Margins& margins, std::string_view mode) {
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = margins[axis];
    if (before == 0 && after == 0) continue;
    const std::int64_t extent = x.shape[axis];
    if (extent == 0) throw InputError("it repeats the elements of an axis that has none");
    Extents shape = x.shape;
    shape[axis] += before + after;
    check_shape(shape);
    if (extent == 1) {
      x = expand(builder, x, shape);
      continue;
    }
    builder.reserve({shape[axis]}, sizeof(std::int64_t));
    Extents sources;
    for (std::int64_t place = -before; place < extent + after; ++place)
      sources.push_back(source_of_place(mode, place, extent));
    x = gather(builder, x, axis, sources);
  }
  return x;
}

Value reflected(Builder& builder, const Value& x, const Margins& margins) {
  const auto is_short = [](const auto& sides, std::int64_t extent) {
    return std::max(sides[0], sides[1]) < extent;
  };
  if (x.is_constant() || x.rank() == 0 || !std::ranges::equal(margins, x.shape, is_short))
    return continued(builder, x, margins, "reflect");
  const HeldOrder order(builder, {x});
  const Value table = margin_table(order.each_axis(margins));
  return order.leave(builder.add(OpCode::MIRROR_PAD, {order.enter(x), table}, {{{"mode", 0}}}));
}

/// Returns the scalar that Pad writes, in the encoding of `x`.
Value fill_of(Node& node, const Value& x) {
  Value fill = node.opset() < 11 ? scalar(ElementType::float32, node.real("value", 0))
                                 : node.optional_input(2);
  if (fill.is_absent()) return zero_like(x);
  fill = node.builder().reshape(fill, {});
  if (fill.type == x.type && (!fill.is_quantized() || fill.quantization == x.quantization)) {
    fill.quantization = x.quantization;
    return fill;
  }
  if (fill.is_constant() && !fill.is_quantized() && reals_of(fill)[0] == 0) return zero_like(x);
  throw Refusal("its value is not 0, and has another type or scale than its data");
}

}  // namespace

Values pad_of(Node& node) {
  const std::string_view mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  Builder& builder = node.builder();
  const auto pads = node.integers_or_input("pads", 1, 11);
  const Value whole = node.input(0);
  const Extents axes =
      node.has_input(3) ? node.integer_input(3) : identity_permutation(whole.rank());
  if (!pads || pads->size() != 2 * axes.size()) throw InputError("it needs two pads for each axis");
  Margins margins(whole.rank());
  for (std::size_t i = 0; i < axes.size(); ++i)
    margins[axis_among(axes[i], whole.rank())] = {(*pads)[i], (*pads)[axes.size() + i]};
  const Value x = cropped(builder, whole, margins);
  if (mode == "constant") return {padded_with(builder, x, margins, fill_of(node, x))};
  node.ignore("value");
  node.ignore_input(2);
  return {mode == "reflect" ? reflected(builder, x, margins)
                            : continued(builder, x, margins, mode)};
}

Values center_crop_pad(Node& node) {
  const auto asked = node.integers("axes");
  const Value whole = node.input(0);
  const Extents sizes = node.integer_input(1);
  const Extents axes = asked.value_or(identity_permutation(whole.rank()));
  if (sizes.size() != axes.size()) throw InputError("it needs a size for each axis");
  check_shape(sizes);
  Margins margins(whole.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_among(axes[i], whole.rank());
    const std::int64_t change = sizes[i] - whole.shape[axis];
    margins[axis] = {change / 2, change - change / 2};
  }
  const Value x = cropped(node.builder(), whole, margins);
  return {padded_with(node.builder(), x, margins, zero_like(x))};
}

/// TFLM has no TILE.
Values tile(Node& node) {
  Value x = node.input(0);
  const Extents repeats = node.integer_input(1);
  if (repeats.size() != x.rank()) throw InputError("it needs a number of repeats for each axis");
  check_shape(repeats);
  Margins margins;
  for (const std::int64_t extent : x.shape)
    margins.push_back({0, extent * (repeats[margins.size()] - 1)});
  x = cropped(node.builder(), x, margins);
  return {continued(node.builder(), x, margins, "wrap")};
}

}  // namespace toolkit::onnx::movement
