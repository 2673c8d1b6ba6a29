#include <algorithm>
#include <cmath>

#include "core/formats/onnx/layers/sampling.hpp"
#include "core/formats/onnx/layers/steps.hpp"
#include "core/formats/onnx/layers/table.hpp"
#include "core/formats/onnx/layers/window.hpp"
#include "core/formats/onnx/math/reduce.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::layers {
namespace {

using ResizedAxes = std::vector<ResizedAxis>;

/// These are the options of TFLite's two resizes.
struct Grid {
  bool aligns_corners;
  bool has_half_pixels;

  std::pair<std::int64_t, std::int64_t> ratio(const ResizedAxis& axis) const {
    const std::int64_t less = aligns_corners && axis.output > 1 ? 1 : 0;
    return {axis.input - less, axis.output - less};
  }
  template <class Real>
  Real centre(const ResizedAxis& axis, std::int64_t index) const {
    const auto [from, to] = ratio(axis);
    return (static_cast<Real>(index) + static_cast<Real>(has_half_pixels ? 0.5 : 0)) *
           (static_cast<Real>(from) / static_cast<Real>(to));
  }
};

constexpr Grid kGrids[] = {{false, false}, {false, true}, {true, false}};

bool picks_the_same(const Grid& grid, const Interpolation& how, const ResizedAxis& axis) {
  std::int64_t index = 0;
  return std::ranges::all_of(nearest_sources(how, axis), [&](std::int64_t source) {
    const auto centre = grid.centre<float>(axis, index++);
    const float picked = grid.aligns_corners ? std::round(centre) : std::floor(centre);
    return source == std::min(static_cast<std::int64_t>(picked), axis.input - 1);
  });
}

bool blends_the_same(const Grid& grid, const Interpolation& how, const ResizedAxis& axis,
                     ElementType type) {
  // The signed kernels step in 1024ths of a pixel, and would drift.
  const auto [from, to] = grid.ratio(axis);
  const bool is_fixed_point = type == ElementType::int8 || type == ElementType::int16;
  if (tap_count(how, axis) != 2 || (is_fixed_point && 512 * from % to != 0)) return false;
  const auto inside = [&](double position) {
    return std::clamp(position, 0.0, static_cast<double>(axis.input - 1));
  };
  std::int64_t index = 0;
  return std::ranges::all_of(source_positions(how, axis), [&](double position) {
    const double own = grid.centre<double>(axis, index++) - (grid.has_half_pixels ? 0.5 : 0);
    return std::abs(inside(own) - inside(position)) < 1e-5;
  });
}

/// Resizes a channels-last image with one operator, if one samples the same positions.
std::optional<Value> resize_at_once(Builder& builder, const Value& image, const Interpolation& how,
                                    const ResizedAxis& rows, const ResizedAxis& columns) {
  const bool is_nearest = how.mode == "nearest";
  if (how.mode == "cubic" ||
      (image.type != ElementType::float32 && builder.scales_of(image).scales.empty()))
    return {};
  for (const Grid& grid : kGrids) {
    const auto suits = [&](const ResizedAxis& axis) {
      if (axis.is_unchanged()) return true;
      return is_nearest ? picks_the_same(grid, how, axis)
                        : blends_the_same(grid, how, axis, image.type);
    };
    if (!suits(rows) || !suits(columns)) continue;
    return builder.add(is_nearest ? OpCode::RESIZE_NEAREST_NEIGHBOR : OpCode::RESIZE_BILINEAR,
                       {image, int32_list({rows.output, columns.output})},
                       {{{"align_corners", grid.aligns_corners ? 1 : 0},
                         {"half_pixel_centers", grid.has_half_pixels ? 1 : 0}}});
  }
  return {};
}

std::optional<Value> resize_as_image(Builder& builder, const Value& x, const Interpolation& how,
                                     const ResizedAxes& axes) {
  if (x.rank() < 3 || x.rank() > 4 || !axes[0].is_unchanged()) return {};
  if (!axes[1].is_unchanged()) {
    return x.rank() == 4 && axes[3].is_unchanged()
               ? resize_at_once(builder, x, how, axes[1], axes[2])
               : std::nullopt;
  }
  const bool is_row = x.rank() == 3;
  const auto y =
      resize_at_once(builder, channels_last(builder, is_row ? as_one_row(builder, x) : x), how,
                     is_row ? ResizedAxis{1, 1, 1} : axes[2], axes.back());
  if (!y) return {};
  const Value image = channels_first(builder, *y);
  return is_row ? without_row_axis(builder, image) : image;
}

Value resize_axis(Builder& builder, const Value& x, const Interpolation& how, std::size_t index,
                  const ResizedAxis& axis) {
  if (how.mode == "nearest") return gather(builder, x, index, nearest_sources(how, axis));
  if (x.is_quantized()) throw Refusal("no integer kernel interpolates at these positions");
  require_type(x, {ElementType::float32});
  builder.reserve({tap_count(how, axis), axis.output}, 2 * sizeof(double));
  Value sum;
  for (const Tap& tap : taps_of(how, axis)) {
    if (std::ranges::count(tap.weights, 0.0) == axis.output) continue;
    const Value term = times(builder, gather(builder, x, index, tap.sources),
                             along_axis(tap.weights, index, x.rank()));
    sum = sum.is_absent() ? term : plus(builder, sum, term);
  }
  return sum;
}

Value resize_axes(Node& node, Value x, const Interpolation& how, const ResizedAxes& axes) {
  Builder& builder = node.builder();
  if (how.mode != "nearest" && rescales(x, node.result()))
    throw Refusal("its input and its result have different scales");
  Extents shape;
  for (const ResizedAxis& axis : axes) shape.push_back(axis.output);
  check_shape(shape);
  if (product_of(shape) == 0) throw Refusal("an empty result is not supported");
  for (const ResizedAxis& axis : axes) builder.reserve({axis.output}, sizeof(double));
  if (std::ranges::all_of(axes, &ResizedAxis::is_unchanged))
    return rescaled(builder, x, node.result());
  if (const auto y = resize_as_image(builder, x, how, axes))
    return rescaled(builder, *y, node.result());
  // ONNX Runtime's quantiser leaves a Resize between two layers to work on their integers.
  const bool is_bytes = x.type == ElementType::int8 || x.type == ElementType::uint8;
  if (how.mode == "linear" && is_bytes && !x.is_quantized()) {
    const Value y = resize_axes(node, cast(builder, x, ElementType::float32), how, axes);
    return cast(builder, elementwise(builder, OpCode::ROUND, {y}), x.type);
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i].is_unchanged()) x = resize_axis(builder, x, how, i, axes[i]);
  }
  return rescaled(builder, x, node.result());
}

/// Holds the axes of the input, and which of them the node's lists are for.
class ResizeTarget {
 public:
  ResizeTarget(const Value& x, const std::optional<Extents>& listed) {
    require_elements(x);
    for (const std::int64_t extent : x.shape) axes_.push_back({extent, extent, 1});
    if (!listed) listed_ = math::axes_from(0, x.rank());
    for (const std::int64_t axis : listed.value_or(Extents()))
      listed_.push_back(axis_among(axis, x.rank()));
  }

  ResizedAxes by_scales(const std::vector<double>& scales) {
    check_count(scales.size());
    for (std::size_t i = 0; i < scales.size(); ++i) {
      ResizedAxis& axis = axes_[listed_[i]];
      // In float, as in ONNX's shape inference, 10 times 0.7 is 7.
      const float extent = static_cast<float>(scales[i]) * static_cast<float>(axis.input);
      if (!std::isfinite(extent) || extent <= 0 || extent >= 0x1p31F)
        throw InputError("its scales include ", scales[i]);
      axis.scale = scales[i];
      if (axis.scale != 1) axis.output = static_cast<std::int64_t>(extent);
    }
    return axes_;
  }

  ResizedAxes by_sizes(const Extents& sizes, std::string_view policy) {
    check_count(sizes.size());
    std::vector<double> scales;
    for (const std::int64_t size : sizes) {
      check_shape({size});
      ResizedAxis& axis = axes_[listed_[scales.size()]];
      axis.output = size;
      axis.scale = static_cast<double>(size) / static_cast<double>(axis.input);
      scales.push_back(axis.scale);
    }
    if (policy == "stretch") return axes_;
    for (const std::size_t index : listed_) {
      ResizedAxis& axis = axes_[index];
      axis.scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
      axis.output = std::llround(axis.scale * static_cast<double>(axis.input));
    }
    return axes_;
  }

 private:
  void check_count(std::size_t count) const {
    if (count == listed_.size()) return;
    throw InputError("its scales or sizes must be ", counted(listed_.size(), "number"));
  }

  ResizedAxes axes_;
  std::vector<std::size_t> listed_;
};

/// Exporters write an empty tensor for a list that they leave out.
bool has_list(Node& node, std::size_t index) {
  return node.has_input(index) && node.input(index).elements() != 0;
}

}  // namespace

Values upsample(Node& node) {
  const Interpolation how{node.choice("mode", {"nearest", "linear"})};
  const auto listed = node.opset() < 9 ? node.reals("scales") : std::nullopt;
  const Value x = node.input(0);
  const std::vector<double> scales = listed ? std::vector<double>(listed->begin(), listed->end())
                                            : reals_of(node.constant_input(1));
  return {resize_axes(node, x, how, ResizeTarget(x, {}).by_scales(scales))};
}

Values resize(Node& node) {
  if (node.opset() < 11) return upsample(node);
  const Interpolation how{
      node.choice("mode", {"nearest", "linear", "cubic"}),
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn"}),
      node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      node.real("cubic_coeff_a", -0.75F),
      node.flag("exclude_outside"),
      node.flag("antialias")};
  const std::string_view policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const auto listed = node.integers("axes");
  // Only tf_crop_and_resize reads these.
  node.ignore("extrapolation_value");
  node.ignore_input(1);
  const Value x = node.input(0);
  const bool has_scales = has_list(node, 2);
  if (has_scales == has_list(node, 3)) throw InputError("it must have either scales or sizes");
  ResizeTarget target(x, listed);
  return {resize_axes(node, x, how,
                      has_scales ? target.by_scales(reals_of(node.constant_input(2)))
                                 : target.by_sizes(node.integer_input(3), policy))};
}

}  // namespace toolkit::onnx::layers
