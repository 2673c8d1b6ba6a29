#include <algorithm>
#include <numeric>

#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/held_order.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {
namespace {

Stretch stretch_of(std::int64_t start, std::int64_t end, std::int64_t step, std::int64_t extent) {
  if (step == 0) throw InputError("a step is 0");
  if (extent == 0) return {};
  const auto place = [&](std::int64_t index, std::int64_t lowest) {
    return std::clamp(index < 0 ? index + extent : index, lowest, step > 0 ? extent : extent - 1);
  };
  start = place(start, 0);
  end = place(end, step > 0 ? 0 : -1);
  step = std::clamp(step, -extent, extent);
  const std::int64_t distance = std::max<std::int64_t>(step > 0 ? end - start : start - end, 0);
  return {start, (distance + std::abs(step) - 1) / std::abs(step), step};
}

/// Without a list, the parts are equal but for a shorter last one.
Extents sizes_of_parts(Node& node, std::int64_t extent) {
  const auto count = static_cast<std::int64_t>(node.output_count());
  if (node.integer("num_outputs", count) != count)
    throw InputError("num_outputs is not the number of its outputs");
  const std::int64_t each = (extent + count - 1) / count;
  Extents sizes(count, each);
  sizes.back() = extent - each * (count - 1);
  sizes = node.integers_or_input("split", 1, 13).value_or(sizes);
  const auto fits = [&](std::int64_t size) { return size >= 0 && size <= extent; };
  if (std::ssize(sizes) != count || !std::ranges::all_of(sizes, fits) ||
      std::reduce(sizes.begin(), sizes.end()) != extent) {
    throw InputError("its sizes do not split ", extent, " into ", counted(count, "part"));
  }
  return sizes;
}

/// It is what DepthToSpace and SpaceToDepth share.
struct Blocks {
  std::int64_t size;
  bool is_depth_first;  // The mode is DCR, as in TFLite.
  Value image;

  explicit Blocks(Node& node)
      : size(node.integer("blocksize")),
        is_depth_first(node.choice("mode", {"DCR", "CRD"}) == "DCR"),
        image(node.input(0)) {
    if (image.rank() != 4 || size < 1 || size > INT16_MAX)
      throw InputError("blocks of ", size, " do not suit ", type_and_shape(image));
  }

  bool suits_tflite() const { return is_depth_first && image.is_computed(); }

  Value through(Builder& builder, OpCode code) const {
    const Value nhwc = builder.transpose(image, {0, 2, 3, 1});
    return builder.transpose(builder.add(code, {nhwc}, {{{"block_size", size}}}), {0, 3, 1, 2});
  }

  /// Takes the deep image, with its channels in three axes, to [N, C, H, size, W, size].
  Permutation spreading() const {
    return is_depth_first ? Permutation{0, 3, 4, 1, 5, 2} : Permutation{0, 1, 4, 2, 5, 3};
  }
};

}  // namespace

Values concat(Node& node) {
  const std::int64_t asked = node.integer("axis");
  const std::size_t axis = axis_among(asked, node.input(0).rank());
  return {concatenate(node.builder(), node.inputs(), axis, node.result())};
}

Values expand_to(Node& node) {
  const Value x = node.input(0);
  return {expand(node.builder(), x, node.integer_input(1))};
}

Values split(Node& node) {
  const std::int64_t asked = node.integer("axis", 0);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  const std::size_t axis = axis_among(asked, x.rank());
  const Extents sizes = sizes_of_parts(node, x.shape[axis]);
  Values parts;
  if (x.is_constant() || sizes.size() == 1 || std::ranges::count(sizes, 0) != 0) {
    std::int64_t first = 0;
    for (const std::int64_t size : sizes)
      parts.push_back(slice(builder, x, axis, {std::exchange(first, first + size), size}));
    return parts;
  }
  const HeldOrder order(builder, {x});
  const Value held_axis = builder.reshape(int32_list({order.axis(axis)}), {});
  const bool is_even = std::ranges::count(sizes, sizes[0]) == std::ssize(sizes);
  parts = builder.add_with_results(is_even ? OpCode::SPLIT : OpCode::SPLIT_V,
                                   is_even ? Values{held_axis, order.enter(x)}
                                           : Values{order.enter(x), int32_list(sizes), held_axis},
                                   {{{"num_splits", std::ssize(sizes)}}},
                                   std::vector(sizes.size(), x.encoding()));
  for (Value& part : parts) part = order.leave(part);
  return parts;
}

Values depth_to_space(Node& node) {
  const Blocks blocks(node);
  Builder& builder = node.builder();
  const Extents& in = blocks.image.shape;
  const std::int64_t size = blocks.size;
  const Extents spread{in[0], divided(in[1], size * size), in[2], size, in[3], size};
  if (blocks.suits_tflite()) return {blocks.through(builder, OpCode::DEPTH_TO_SPACE)};
  const Value deep = builder.reshape(blocks.image, permuted(spread, inverse(blocks.spreading())));
  return {builder.reshape(builder.transpose(deep, blocks.spreading()),
                          {in[0], spread[1], in[2] * size, in[3] * size})};
}

Values space_to_depth(Node& node) {
  const Blocks blocks(node);
  Builder& builder = node.builder();
  const Extents& in = blocks.image.shape;
  const std::int64_t size = blocks.size;
  const Extents spread{in[0], in[1], divided(in[2], size), size, divided(in[3], size), size};
  if (blocks.suits_tflite()) return {blocks.through(builder, OpCode::SPACE_TO_DEPTH)};
  const Value deep =
      builder.transpose(builder.reshape(blocks.image, spread), inverse(blocks.spreading()));
  return {builder.reshape(deep, {in[0], in[1] * size * size, spread[2], spread[4]})};
}

Values slice_of(Node& node) {
  const auto starts = node.integers_or_input("starts", 1, 10);
  const auto ends = node.integers_or_input("ends", 2, 10);
  if (!starts || !ends) throw InputError("it needs starts and ends");
  const std::size_t count = starts->size();
  const Extents axes = node.integers_or_input("axes", 3, 10).value_or(identity_permutation(count));
  const Extents steps = node.has_input(4) ? node.integer_input(4) : Extents(count, 1);
  if (ends->size() != count || axes.size() != count || steps.size() != count)
    throw InputError("its starts, ends, axes and steps differ in number");
  const Value x = node.input(0);
  std::vector<Stretch> stretches = whole_of(x.shape);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = axis_among(axes[i], x.rank());
    stretches[axis] = stretch_of((*starts)[i], (*ends)[i], steps[i], x.shape[axis]);
  }
  return {slice(node.builder(), x, stretches)};
}

}  // namespace toolkit::onnx::movement
