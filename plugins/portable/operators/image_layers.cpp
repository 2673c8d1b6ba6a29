// These operators add a margin or change an image's size.
#include <cmath>

#include "plugins/portable/kernels/tkp_move.h"
#include "plugins/portable/kernels/tkp_resize.h"
#include "plugins/portable/operators/movement.hpp"

namespace toolkit::plugins::portable {
namespace {

using sdk::Kernel;
using sdk::Operator;
using sdk::Tensor;
using sdk::Values;

/// A pad that takes rows walks them in a whole call too, which is slow for shorter ones.
constexpr std::int64_t kShortestPaddedRow = 8;

/// Each of `axes` has two: one before and one after.
Extents margins_of(const Tensor& tensor, std::int64_t axes) {
  expect(tensor.elements() == 2 * axes, "it needs two paddings for each axis");
  Extents margins = tensor.integers();
  for (const std::int64_t margin : margins)
    expect(margin >= 0 && margin <= INT32_MAX, "a padding is out of range");
  return margins;
}

/// It returns the axes of tkp_pad_params, from axis `first` on. Unpadded inner axes become part of
/// a run.
Extents pad_axes(const Operator& op, const Extents& margins, std::size_t first) {
  const Extents in = extents_of(op.input(0));
  const Extents in_strides = strides_of(in, bytes_per_element(op.output()));
  const Extents out_strides = strides_of(extents_of(op.output()), bytes_per_element(op.output()));
  std::size_t end = in.size();
  while (end > first && margins[2 * end - 2] == 0 && margins[2 * end - 1] == 0) --end;
  Extents axes;
  for (std::size_t axis = first; axis < end; ++axis) {
    axes.insert(axes.end(), {margins[2 * axis], in[axis], margins[2 * axis + 1], in_strides[axis],
                             out_strides[axis]});
  }
  if (axes.empty()) {
    const std::int64_t bytes = elements_of(in, first) * bytes_per_element(op.output());
    axes = {0, 1, 0, bytes, bytes};
  }
  return axes;
}

/// It returns the little-endian bytes of the element that stands for 0.
std::vector<std::uint8_t> zero_bytes_of(const Tensor& tensor) {
  const std::int64_t zero = kQuantised.has(tensor.type()) ? tensor.zero_point() : 0;
  std::vector<std::uint8_t> bytes(element_bytes(tensor.type()));
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<std::uint8_t>(zero >> 8 * i);
  return bytes;
}

/// It says where the positions along one axis of a resized image come from.
struct Sampling {
  std::int32_t input;
  std::int32_t output;
  bool align_corners;
  bool half_pixel;

  std::pair<std::int32_t, std::int32_t> ratio() const {
    return align_corners && output > 1 ? std::pair(input - 1, output - 1)
                                       : std::pair(input, output);
  }
  float centre(std::int32_t i) const {
    const float scale = static_cast<float>(ratio().first) / static_cast<float>(ratio().second);
    return (static_cast<float>(i) + (half_pixel ? 0.5F : 0.0F)) * scale;
  }
  std::int32_t inside(double at) const {
    return static_cast<std::int32_t>(std::clamp(at, 0.0, input - 1.0));
  }
  std::int32_t nearest(std::int32_t i) const {
    return inside(align_corners ? std::round(centre(i)) : std::floor(centre(i)));
  }
  double position(std::int32_t i) const { return centre(i) - (half_pixel ? 0.5F : 0.0F); }
  /// The signed kernels step in 1024ths, so they drift from `position`.
  double fixed_position(std::int32_t i) const {
    const auto [from, to] = ratio();
    const std::int64_t step = (std::int64_t{1024} * from + to / 2) / to;
    const std::int64_t at = i * step + (half_pixel ? step / 2 - 512 : 0);
    return static_cast<double>(at) / 1024;
  }
};

NamedKernel<tkp_resize_params> resize_kernel(bool nearest, tk_type type) {
  if (nearest) return TKP_KERNEL(tkp_resize_nearest);
  if (type == TK_FLOAT32) return TKP_KERNEL(tkp_resize_bilinear_f32);
  if (type == TK_UINT8) return TKP_KERNEL(tkp_resize_bilinear_u8);
  if (type == TK_INT8) return TKP_KERNEL(tkp_resize_bilinear_s8);
  return TKP_KERNEL(tkp_resize_bilinear_s16);
}

}  // namespace

LayerPointer build_pad(const Operator& op, const Values&, Kernel& kernel) {
  const Tensor input = op.input(0);
  const Tensor output = op.output();
  const bool mirror = op.name() == "MIRROR_PAD";
  const std::int64_t edge = op.options().integer("mode") == 0 ? 1 : 0;
  const Extents margins = margins_of(op.input(1), input.rank());
  Extents shape = extents_of(input);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t widest = std::max(margins[2 * axis], margins[2 * axis + 1]);
    expect(!mirror || widest == 0 || widest <= shape[axis] - edge,
           "a padding is wider than what it mirrors");
    shape[axis] += margins[2 * axis] + margins[2 * axis + 1];
  }
  expect_shape(output, shape);
  expect(!op.has_input(2) || op.input(2).elements() == 1, "the padding value must be one element");

  const auto in_bytes = static_cast<std::int64_t>(input.size());
  const bool by_rows = !mirror && has_general_rows(input) && has_general_rows(output) &&
                       (has_rows(input) || in_bytes / input.dim(1) >= kShortestPaddedRow);
  if (by_rows) kernel.rows = TK_ROWS_RING;
  if (by_rows && !has_rows(input)) kernel.flags |= TK_KERNEL_GENERAL_ROWS;
  const auto out_bytes = static_cast<std::int64_t>(output.size());
  Extents axes = pad_axes(op, margins, by_rows ? 2 : 0);
  const Extents rows =
      by_rows ? Extents{margins[2], input.dim(1), margins[3], in_bytes / input.dim(1),
                        out_bytes / output.dim(1)}
              : Extents{in_bytes == 0 ? 1 : 0, in_bytes == 0 ? 0 : 1, 0, in_bytes, out_bytes};
  axes.insert(axes.begin(), rows.begin(), rows.end());

  auto layer = mirror ? TKP_LAYER_OF(op, "tkp_move.c", tkp_pad_params, tkp_mirror_pad)
                      : TKP_LAYER_OF(op, "tkp_move.c", tkp_pad_params, tkp_pad);
  TKP_SET(layer, rank, std::ssize(axes) / std::ssize(rows));
  TKP_SET(layer, axes, narrowed(axes));
  TKP_SET(layer, element_bytes, bytes_per_element(output));
  if (mirror) {
    TKP_SET(layer, edge, edge);
  } else if (op.has_input(2)) {
    TKP_SET(layer, value_is_input, 1);
  } else {
    TKP_SET(layer, value, zero_bytes_of(output));
  }
  layer->unread_inputs = {1};
  return layer;
}

LayerPointer build_phases(const Operator& op, const Values&, Kernel&) {
  const bool to_batch = op.name() == "SPACE_TO_BATCH_ND";
  Extents image = extents_of(to_batch ? op.input(0) : op.output());
  require(image.size() == 3 || image.size() == 4, "it needs 3 or 4 dimensions");
  Extents blocks = op.input(1).integers();
  expect(blocks.size() + 2 == image.size(), "it needs a block size for each spatial axis");
  Extents margins = margins_of(op.input(2), std::ssize(blocks));
  Extents phases = image;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::int64_t covered = margins[2 * i] + image[i + 1] + margins[2 * i + 1];
    expect(blocks[i] > 0 && covered % blocks[i] == 0, "the image is no multiple of the block");
    phases[0] = static_cast<std::int64_t>(product({phases[0], blocks[i]}));
    phases[i + 1] = covered / blocks[i];
  }
  expect_shape(to_batch ? op.output() : op.input(0), phases);
  const bool flat = blocks.size() == 1;
  const std::vector<std::uint8_t> zero = zero_bytes_of(op.output());
  require(zero.size() == 1 || zero == std::vector<std::uint8_t>(zero.size()),
          "the zero point must be 0");

  auto layer = to_batch ? TKP_LAYER_OF(op, "tkp_move.c", tkp_phases_params, tkp_space_to_batch)
                        : TKP_LAYER_OF(op, "tkp_move.c", tkp_phases_params, tkp_batch_to_space);
  TKP_SET(layer, batches, image[0]);
  TKP_SET(layer, height, image[1]);
  TKP_SET(layer, width, flat ? 1 : image[2]);
  TKP_SET(layer, phase_h, phases[1]);
  TKP_SET(layer, phase_w, flat ? 1 : phases[2]);
  TKP_SET(layer, block_h, blocks[0]);
  TKP_SET(layer, block_w, flat ? 1 : blocks[1]);
  TKP_SET(layer, top, margins[0]);
  TKP_SET(layer, left, flat ? 0 : margins[2]);
  TKP_SET(layer, pixel_bytes, image.back() * bytes_per_element(op.output()));
  TKP_SET(layer, margin_byte, zero[0]);
  layer->unread_inputs = {1, 2};
  return layer;
}

LayerPointer build_resize(const Operator& op, const Values&, Kernel& kernel) {
  const Tensor input = op.input(0);
  const Tensor output = op.output();
  const bool nearest = op.name() == "RESIZE_NEAREST_NEIGHBOR";
  const bool fixed = input.type() == TK_INT8 || input.type() == TK_INT16;
  const bool align_corners = op.options().flag("align_corners");
  const bool half_pixel = op.options().flag("half_pixel_centers");
  const Extents size = op.input(1).integers();
  expect(input.rank() == 4 && input.size() != 0 && size.size() == 2,
         "it needs an image of 4 dimensions, a height and a width");
  expect_shape(output, {input.dim(0), size[0], size[1], input.dim(3)});
  expect(nearest || !align_corners || !half_pixel,
         "align_corners and half_pixel_centers exclude each other");
  require(std::max(size[0], size[1]) <= 1 << 20, "the output is over 1,048,576 pixels across");

  std::vector<std::int32_t> lower;
  std::vector<std::int32_t> upper;
  std::vector<float> weights;
  std::vector<std::int16_t> fixed_weights;
  for (const int axis : {1, 2}) {
    const Sampling along{input.shape()[axis], output.shape()[axis], align_corners, half_pixel};
    for (std::int32_t i = 0; i < along.output; ++i) {
      if (nearest) {
        lower.push_back(along.nearest(i));
        continue;
      }
      const double at = fixed ? along.fixed_position(i) : along.position(i);
      lower.push_back(along.inside(std::floor(at)));
      upper.push_back(along.inside(std::ceil(at)));
      if (fixed) {
        fixed_weights.push_back(static_cast<std::int16_t>((at - std::floor(at)) * 1024));
      } else {
        weights.push_back(static_cast<float>(at - lower.back()));
      }
    }
  }
  if (has_rows(input)) kernel.rows = TK_ROWS_RING;

  auto layer =
      TKP_LAYER(op, "tkp_resize.c", tkp_resize_params, resize_kernel(nearest, input.type()));
  TKP_SET(layer, batches, input.dim(0));
  TKP_SET(layer, input_h, input.dim(1));
  TKP_SET(layer, input_w, input.dim(2));
  TKP_SET(layer, output_h, size[0]);
  TKP_SET(layer, output_w, size[1]);
  TKP_SET(layer, pixel_bytes, input.dim(3) * bytes_per_element(input));
  TKP_SET(layer, lower, std::move(lower));
  TKP_SET(layer, upper, std::move(upper));
  TKP_SET(layer, weights, std::move(weights));
  TKP_SET(layer, fixed_weights, std::move(fixed_weights));
  layer->unread_inputs = {1};
  return layer;
}

}  // namespace toolkit::plugins::portable
