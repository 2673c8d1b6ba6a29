#include "core/verify/definitions.hpp"

#include <algorithm>
#include <cmath>

#include "core/verify/local_operators.hpp"
#include "toolkit/plugin.h"

namespace toolkit::definition {
namespace {

/// Along one axis, output i reads the inputs i x stride - before + k x dilation for k below `taps`.
struct Taps {
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  std::int64_t before = 0;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;

  std::int64_t first(std::int64_t output) const { return output * stride - before; }
  std::int64_t last(std::int64_t output) const { return first(output) + (taps - 1) * dilation; }

  /// The first tap that is no padding.
  std::optional<std::int64_t> first_inside(std::int64_t output) const {
    std::int64_t at = first(output);
    if (at < 0) at += (dilation - 1 - at) / dilation * dilation;
    return at <= last(output) && at < inputs ? std::optional(at) : std::nullopt;
  }
};

bool is_channels_last(const Subgraph& subgraph, const Operator& op) {
  const auto is_last = [&](TensorId id) {
    return id == kNoTensor || subgraph.tensors[id].layout == TensorLayout::channels_last;
  };
  return std::ranges::all_of(op.inputs, is_last) && std::ranges::all_of(op.outputs, is_last);
}

/// `axis` is 1 for the rows of a convolution or a pool, and 2 for its columns.
Taps window_taps(const Subgraph& subgraph, const Operator& op, std::size_t axis) {
  const auto extent = [&](TensorId id) -> std::int64_t {
    const Tensor& tensor = subgraph.tensors[id];
    return tensor.shape[tensor.layout == TensorLayout::channels_first ? axis + 1 : axis];
  };
  const bool rows = axis == 1;
  const bool convolves = op.code == OpCode::CONV_2D || op.code == OpCode::DEPTHWISE_CONV_2D;
  Taps taps{.inputs = extent(op.inputs[0]),
            .outputs = extent(op.outputs[0]),
            .taps = convolves ? extent(op.inputs[1])
                              : op.options.integer(rows ? "filter_height" : "filter_width"),
            .stride = op.options.integer(rows ? "stride_h" : "stride_w"),
            .dilation = op.options.integer(rows ? "dilation_h_factor" : "dilation_w_factor", 1)};
  const std::int64_t padding = op.options.integer("padding");
  if (padding == TK_PADDING_SAME) {
    const std::int64_t overhang = taps.last(taps.outputs - 1) + 1 - taps.inputs;
    taps.before = std::max<std::int64_t>(overhang, 0) / 2;
  } else if (padding == TK_PADDING_EXPLICIT) {
    taps.before = op.options.integer(rows ? "padding_top" : "padding_left");
  }
  return taps;
}

/// Every axis but the last, for a window or a pad.
std::optional<std::vector<Taps>> pixel_taps(const Subgraph& subgraph, const Operator& op) {
  const Access access = op.kind().access;
  if (access != Access::window && access != Access::pad) return {};
  const Shape& input = subgraph.tensors[op.inputs[0]].shape;
  const Shape& output = subgraph.tensors[op.outputs[0]].shape;
  if (access == Access::window) {
    return {{{input[0], output[0]}, window_taps(subgraph, op, 1), window_taps(subgraph, op, 2)}};
  }
  const auto margins = subgraph.tensors[op.inputs[1]].integers();
  if (!margins || input.empty() || input.size() != output.size() ||
      margins->size() != 2 * input.size()) {
    return {};
  }
  std::vector<Taps> axes;
  for (std::size_t axis = 0; axis + 1 < input.size(); ++axis) {
    const std::int64_t before = (*margins)[2 * axis];
    if (before < 0 || before > output[axis]) return {};
    axes.push_back({input[axis], output[axis], before});
  }
  return axes;
}

bool resizes(const Operator& op) {
  return op.code == OpCode::RESIZE_BILINEAR || op.code == OpCode::RESIZE_NEAREST_NEIGHBOR;
}

/// The lowest and the highest source of one row. TFLite's bilinear kernels count in floats for
/// some types and in 1024ths for others, so both must hold.
std::pair<double, double> resize_sources(const Operator& op, std::int32_t from, std::int32_t to,
                                         std::int32_t row) {
  const bool aligns = op.options.integer("align_corners") != 0;
  const float half = op.options.integer("half_pixel_centers") != 0 ? 0.5F : 0.0F;
  if (aligns && to > 1) {
    --from;
    --to;
  }
  const float centre =
      (static_cast<float>(row) + half) * (static_cast<float>(from) / static_cast<float>(to));
  if (op.code == OpCode::RESIZE_NEAREST_NEIGHBOR) {
    const float source = aligns ? std::round(centre) : std::floor(centre);
    return {source, source};
  }
  const std::int64_t scale = (std::int64_t{from} * 1024 + to / 2) / to;
  const std::int64_t in_1024ths = row * scale + (half != 0 ? scale / 2 - 512 : 0);
  const auto [low, high] =
      std::minmax<double>({centre - half, static_cast<double>(in_1024ths) / 1024});
  return {std::floor(low), std::ceil(high)};
}

/// Whether the profile says which rows the user's function reads.
bool is_declared_by_rows(const Operator& op) {
  return op.code == OpCode::CUSTOM && op.options.integer("rows_below", -1) >= 0;
}

}  // namespace

std::optional<Image> as_image(const Tensor& tensor) {
  return tensor.is_variable ? std::nullopt : as_rows(tensor);
}

std::optional<Image> as_rows(const Tensor& tensor) {
  const Shape& shape = tensor.shape;
  const ElementTraits type = traits_of(tensor.type);
  if (shape.size() < 3 || shape[0] != 1 || tensor.layout != TensorLayout::channels_last ||
      type.block_elements != 1 || tensor.sparsity || tensor.size() == 0) {
    return {};
  }
  return Image{shape[1], tensor.size() / shape[1]};
}

bool has_independent_rows(const Subgraph& subgraph, const Operator& op) {
  return op.outputs.size() == 1 && as_image(subgraph.tensors[op.outputs[0]]) &&
         (works_within_rows(subgraph, op) || resizes(op) || is_declared_by_rows(op) ||
          pixel_taps(subgraph, op) || moves_rows(op));
}

bool has_basic_rows(const Subgraph& subgraph, const Operator& op) {
  const Access access = op.kind().access;
  return subgraph.tensors[op.outputs[0]].shape.size() == 4 &&
         (access == Access::elementwise || access == Access::last_axis || resizes(op) ||
          is_declared_by_rows(op) || op.code == OpCode::ADD_N || pixel_taps(subgraph, op) ||
          (op.code == OpCode::CONCATENATION && works_within_rows(subgraph, op)));
}

std::optional<RowRange> rows_read(const Subgraph& subgraph, const Operator& op, std::size_t slot,
                                  RowRange output_rows) {
  const Tensor& operand = subgraph.tensors[op.inputs[slot]];
  const bool only_reads = slot == 0 && op.kind().access == Access::window;
  const std::optional<Image> input = only_reads ? as_rows(operand) : as_image(operand);
  const std::int32_t height = subgraph.tensors[op.outputs[0]].shape[1];
  if (!input) return {};
  if (works_within_rows(subgraph, op)) {
    return has_same_rows(subgraph, op, slot) ? std::optional(output_rows) : std::nullopt;
  }
  if (is_declared_by_rows(op)) {
    const auto rank = [&](TensorId id) { return subgraph.tensors[id].shape.size(); };
    if (input->height != height || rank(op.inputs[slot]) != rank(op.outputs[0])) return {};
    const std::int64_t first = output_rows.first - op.options.integer("rows_above");
    const std::int64_t end = output_rows.end + op.options.integer("rows_below");
    return RowRange{static_cast<std::int32_t>(std::max<std::int64_t>(first, 0)),
                    static_cast<std::int32_t>(std::min<std::int64_t>(end, height))};
  }
  if (moves_rows(op)) return rows_moved(subgraph, op, slot, output_rows);
  if (slot != 0) return {};
  const auto row = [](auto position, std::int32_t most) {
    return static_cast<std::int32_t>(std::clamp<decltype(position)>(position, 0, most));
  };
  if (resizes(op)) {
    const double low = resize_sources(op, input->height, height, output_rows.first).first;
    const double high = resize_sources(op, input->height, height, output_rows.end - 1).second;
    return RowRange{row(low, input->height - 1), row(high, input->height - 1) + 1};
  }
  const auto axes = pixel_taps(subgraph, op);
  if (!axes) return {};
  const Taps& taps = (*axes)[1];
  // Rows that see only padding read nothing, and must not widen the span.
  while (!output_rows.empty() && taps.last(output_rows.first) < 0) ++output_rows.first;
  while (!output_rows.empty() && taps.first(output_rows.end - 1) >= taps.inputs) --output_rows.end;
  if (output_rows.empty()) return RowRange{};
  return RowRange{row(taps.first(output_rows.first), input->height),
                  row(taps.last(output_rows.end - 1) + 1, input->height)};
}

Reach window_reach(const Subgraph& subgraph, const Operator& op, std::size_t axis) {
  const Taps taps = window_taps(subgraph, op, axis);
  return {taps.before, taps.stride, taps.last(0) - taps.first(0) + 1};
}

std::optional<Parts> parts_of(const Subgraph& subgraph, const Operator& op) {
  if (const auto offset = run_sliced(subgraph, op)) return Parts{.offsets = {*offset}};
  const Access access = op.kind().access;
  if (access != Access::join && access != Access::split) return {};
  Parts parts{.joins = access == Access::join, .whole_input = op.code == OpCode::SPLIT ? 1U : 0U};
  const Tensor& whole =
      subgraph.tensors[parts.joins ? op.outputs[0] : op.inputs[parts.whole_input]];

  std::optional<std::vector<std::int64_t>> axes{{op.options.integer("axis")}};
  if (op.code == OpCode::SPLIT) axes = subgraph.tensors[op.inputs[0]].integers();
  if (op.code == OpCode::SPLIT_V) axes = subgraph.tensors[op.inputs[2]].integers();
  if (!axes || axes->size() != 1 || traits_of(whole.type).block_elements != 1) return {};
  const std::int64_t rank = std::ssize(whole.shape);
  const std::int64_t axis = axes->front() + (axes->front() < 0 ? rank : 0);
  if (axis < 0 || axis >= rank) return {};
  // The parts interleave unless every axis before theirs has one position.
  const auto repeats = [](std::int32_t extent) { return extent != 1; };
  if (std::any_of(whole.shape.begin(), whole.shape.begin() + axis, repeats)) return {};

  std::uint64_t end = 0;
  for (const TensorId id : parts.joins ? op.inputs : op.outputs) {
    if (id == kNoTensor || subgraph.tensors[id].layout != whole.layout) return {};
    parts.offsets.push_back(std::exchange(end, end + subgraph.tensors[id].size()));
  }
  return end == whole.size() ? std::optional(parts) : std::nullopt;
}

bool has_overlap_distance(const Subgraph& subgraph, const Operator& op) {
  constexpr std::uint64_t kMostPixelsToWalk = 1 << 24;
  if (!is_channels_last(subgraph, op) || !pixel_taps(subgraph, op)) return false;
  const auto has_whole_pixels = [&](TensorId id) {
    const Tensor& tensor = subgraph.tensors[id];
    return traits_of(tensor.type).block_elements == 1 && tensor.size() != 0 &&
           tensor.elements() / tensor.shape.back() <= kMostPixelsToWalk;
  };
  return has_whole_pixels(op.inputs[0]) && has_whole_pixels(op.outputs[0]);
}

std::optional<std::uint64_t> overlap_distance(const Subgraph& subgraph, const Operator& op) {
  if (!has_overlap_distance(subgraph, op)) return {};
  const std::vector<Taps> axes = *pixel_taps(subgraph, op);
  const auto lowest_pixel_read = [&](std::int64_t pixel) -> std::optional<std::int64_t> {
    std::int64_t index = 0;
    std::int64_t stride = 1;
    for (std::size_t i = axes.size(); i-- > 0;) {
      const auto at = axes[i].first_inside(pixel % axes[i].outputs);
      if (!at) return {};
      index += *at * stride;
      stride *= axes[i].inputs;
      pixel /= axes[i].outputs;
    }
    return index;
  };
  const auto pixel_bytes = [](const Tensor& tensor) {
    return std::int64_t{tensor.shape.back()} * traits_of(tensor.type).block_bytes;
  };
  const Tensor& output = subgraph.tensors[op.outputs[0]];
  const std::int64_t input_pixel = pixel_bytes(subgraph.tensors[op.inputs[0]]);
  const std::int64_t output_pixel = pixel_bytes(output);

  // Each pixel's window must lie above all that is written up to and including that pixel.
  std::int64_t distance = 0;
  const auto pixels = static_cast<std::int64_t>(output.size()) / output_pixel;
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
    if (const auto lowest = lowest_pixel_read(pixel)) {
      distance = std::max(distance, (pixel + 1) * output_pixel - *lowest * input_pixel);
    }
  }
  return distance;
}

}  // namespace toolkit::definition
