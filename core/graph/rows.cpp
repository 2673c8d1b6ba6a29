#include "core/graph/rows.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/limits.hpp"
#include "core/graph/geometry.hpp"

namespace toolkit {
namespace {

bool is_resize(const Operator& op) {
  return op.code == OpCode::RESIZE_BILINEAR || op.code == OpCode::RESIZE_NEAREST_NEIGHBOR;
}

/// A profile gives these options to an operator that a function of the user's runs by rows.
bool has_declared_rows(const Operator& op) {
  return op.code == OpCode::CUSTOM && op.options.integer("rows_above", -1) >= 0;
}

/// A PAD's rows are a window of one tap.
std::optional<WindowAxis> row_window(const Subgraph& subgraph, const Operator& op) {
  if (op.kind().access == Access::window) return window_of(subgraph, op).rows;
  if (has_declared_rows(op)) {
    const std::int64_t height = height_of(subgraph.tensors[op.outputs[0]]);
    const std::int64_t above = op.options.integer("rows_above");
    return WindowAxis{height, height, above + 1 + op.options.integer("rows_below"), 1, 1, above};
  }
  if (op.kind().access != Access::pad) return {};
  const auto margins = subgraph.tensors[op.inputs[1]].integers();
  if (!margins || margins->size() != 8 || !std::in_range<std::int32_t>((*margins)[2])) return {};
  return WindowAxis{height_of(subgraph.tensors[op.inputs[0]]),
                    height_of(subgraph.tensors[op.outputs[0]]),
                    1,
                    1,
                    1,
                    (*margins)[2]};
}

RowRange window_rows(const WindowAxis& axis, std::int64_t row) {
  const std::int64_t origin = row * axis.stride - axis.padding;
  const std::int64_t end = origin + (axis.taps - 1) * axis.dilation + 1;
  return {static_cast<std::int32_t>(std::clamp<std::int64_t>(origin, 0, axis.input)),
          static_cast<std::int32_t>(std::clamp<std::int64_t>(end, 0, axis.input))};
}

/// Computes as TFLite does: in float, and for integer bilinear with ten fractional bits.
RowRange resized_rows(const Operator& op, std::int32_t input, std::int32_t output,
                      std::int32_t row) {
  const bool corners = op.options.integer("align_corners") != 0;
  const bool centres = op.options.integer("half_pixel_centers") != 0;
  const std::int32_t trim = corners && output > 1 ? 1 : 0;
  const float scale = static_cast<float>(input - trim) / static_cast<float>(output - trim);
  const float position = (static_cast<float>(row) + (centres ? 0.5F : 0)) * scale;
  const auto span = [&](double first, double last) {
    const double limit = input - 1;
    return RowRange{static_cast<std::int32_t>(std::clamp(first, 0.0, limit)),
                    static_cast<std::int32_t>(std::clamp(last, 0.0, limit)) + 1};
  };
  if (op.code == OpCode::RESIZE_NEAREST_NEIGHBOR) {
    const float nearest = corners ? std::round(position) : std::floor(position);
    return span(nearest, nearest);
  }
  const float real = position - (centres ? 0.5F : 0);
  const std::int32_t step = (1024 * (input - trim) + (output - trim) / 2) / (output - trim);
  const std::int32_t fixed = row * step + (centres ? step / 2 - 512 : 0);
  const double low = std::min<double>(real, fixed / 1024.0);
  const double high = std::max<double>(real, fixed / 1024.0);
  return span(std::floor(low), std::ceil(high));
}

}  // namespace

bool has_rows(const Tensor& tensor) {
  return tensor.shape.size() == 4 && tensor.shape[0] == 1 &&
         tensor.layout == TensorLayout::channels_last &&
         traits_of(tensor.type).block_elements == 1 && !tensor.is_variable && !tensor.sparsity &&
         tensor.size() != 0 && height_of(tensor) <= limits::kTiledRows;
}

std::vector<std::size_t> row_inputs(const Subgraph& subgraph, const Operator& op) {
  if (op.inputs.empty() || op.inputs[0] == kNoTensor || op.outputs.size() != 1) return {};
  const Tensor& output = subgraph.tensors[op.outputs[0]];
  if (!has_rows(output)) return {};
  const std::int64_t axis = op.options.integer("axis");
  const Access access = op.kind().access;
  if (access == Access::elementwise || access == Access::last_axis || has_declared_rows(op) ||
      (op.code == OpCode::CONCATENATION && (axis == 2 || axis == 3 || axis == -1 || axis == -2))) {
    std::vector<std::size_t> inputs;
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      if (op.inputs[i] == kNoTensor) continue;
      const Tensor& input = subgraph.tensors[op.inputs[i]];
      if (has_rows(input) && height_of(input) == height_of(output)) inputs.push_back(i);
    }
    return inputs;
  }
  if (has_rows(subgraph.tensors[op.inputs[0]]) && (is_resize(op) || row_window(subgraph, op)))
    return {0};
  return {};
}

std::vector<RowRange> rows_read(const Subgraph& subgraph, const Operator& op) {
  const std::int32_t height = height_of(subgraph.tensors[op.outputs[0]]);
  const std::optional<WindowAxis> window = row_window(subgraph, op);
  std::vector<RowRange> rows(height);
  for (std::int32_t row = 0; row < height; ++row) {
    rows[row] = window ? window_rows(*window, row)
                : is_resize(op)
                    ? resized_rows(op, height_of(subgraph.tensors[op.inputs[0]]), height, row)
                    : RowRange{row, row + 1};
  }
  return rows;
}

}  // namespace toolkit
