#include "core/graph/rows.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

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

/// This is how an operator reads by rows.
struct RowMap {
  std::vector<std::size_t> inputs;
  std::function<RowRange(std::int32_t)> read_by;
  RowRate rate;
};

RowRange rows_from(std::int64_t first, std::int64_t count = 1) {
  return {static_cast<std::int32_t>(first), static_cast<std::int32_t>(first + count)};
}

class RowMapper {
 public:
  RowMapper(const Subgraph& subgraph, const Operator& op)
      : subgraph_(subgraph), op_(op), output_(subgraph.tensors[op.outputs[0]]) {}

  std::optional<RowMap> map() const {
    if (!has_rows(output_)) return {};
    if (op_.code == OpCode::TRANSPOSE_CONV) return transposed_window();
    if (has_declared_rows(op_)) return declared_rows();
    if (maps_every_input()) return same_rows(op_.inputs.size());
    if (op_.kind().access == Access::window && has_input(0) && lies_in_rows(input(0)))
      return window(window_of(subgraph_, op_).rows);
    if (!takes_rows(0)) return {};
    if (op_.code == OpCode::CONCATENATION) return stacked_rows();
    if (keeps_rows_apart()) return same_rows(1);
    if (op_.code == OpCode::GATHER) return listed_rows();
    if (op_.kind().access == Access::pad || op_.code == OpCode::MIRROR_PAD) return padded_rows();
    if (op_.kind().access == Access::view || op_.code == OpCode::DEPTH_TO_SPACE ||
        op_.code == OpCode::SPACE_TO_DEPTH) {
      return regrouped_rows();
    }
    if (!is_resize(op_)) return sliced_rows();
    const auto read_by = [&op = op_, from = height(0), to = height()](std::int32_t row) {
      return resized_rows(op, from, to, row);
    };
    return RowMap{{0}, read_by, {height(0), height()}};
  }

 private:
  bool has_input(std::size_t slot) const {
    return slot < op_.inputs.size() && op_.inputs[slot] != kNoTensor;
  }
  const Tensor& input(std::size_t slot) const { return subgraph_.tensors[op_.inputs[slot]]; }
  bool takes_rows(std::size_t slot) const { return has_input(slot) && has_rows(input(slot)); }
  std::int32_t height() const { return height_of(output_); }
  std::int32_t height(std::size_t slot) const { return height_of(input(slot)); }
  std::optional<std::vector<std::int64_t>> table() const {
    return has_input(1) ? input(1).integers() : std::nullopt;
  }

  static std::int64_t from_front(std::int64_t axis, const Tensor& tensor) {
    return axis < 0 ? axis + std::ssize(tensor.shape) : axis;
  }
  std::int64_t axis_of(const Tensor& tensor) const {
    return from_front(op_.options.integer("axis"), tensor);
  }

  bool maps_every_input() const {
    const Access access = op_.kind().access;
    return access == Access::elementwise || access == Access::last_axis ||
           op_.code == OpCode::ADD_N || (access == Access::join && axis_of(output_) >= 2);
  }

  /// Returns whether each output row comes from the same row of input 0.
  bool keeps_rows_apart() const {
    const auto is_inner = [&](std::int64_t axis) { return from_front(axis, input(0)) >= 2; };
    switch (op_.code) {
      case OpCode::ARG_MAX:
      case OpCode::ARG_MIN:
      case OpCode::CUMSUM:
      case OpCode::MEAN:
      case OpCode::REDUCE_ALL:
      case OpCode::REDUCE_ANY:
      case OpCode::REDUCE_MAX:
      case OpCode::REDUCE_MIN:
      case OpCode::REDUCE_PROD:
      case OpCode::REVERSE_V2:
      case OpCode::SUM: {
        const auto axes = table();
        return axes && std::ranges::all_of(*axes, is_inner);
      }
      case OpCode::TRANSPOSE: {
        const auto order = table();
        return order && order->size() > 2 && from_front((*order)[0], output_) == 0 &&
               from_front((*order)[1], output_) == 1;
      }
      case OpCode::GATHER:
        return axis_of(input(0)) >= 2 && op_.options.integer("batch_dims") == 0;
      case OpCode::ONE_HOT:
        return axis_of(output_) >= 2;
      case OpCode::FULLY_CONNECTED:
        return input(0).shape.size() == output_.shape.size() &&
               std::equal(output_.shape.begin(), output_.shape.end() - 1, input(0).shape.begin());
      default:
        return op_.code == OpCode::TILE;
    }
  }

  /// Broadcasting lines up the last axes, so an input of another rank has other rows.
  std::optional<RowMap> same_rows(std::size_t slots) const {
    RowMap map{.read_by = [](std::int32_t row) { return rows_from(row); }};
    const bool broadcasts = op_.kind().access == Access::elementwise || has_declared_rows(op_);
    for (std::size_t slot = 0; slot < slots; ++slot) {
      if (takes_rows(slot) && height(slot) == height() &&
          (!broadcasts || input(slot).shape.size() == output_.shape.size())) {
        map.inputs.push_back(slot);
      }
    }
    return map.inputs.empty() ? std::nullopt : std::optional(map);
  }

  static RowMap window(const WindowAxis& axis) {
    return {{0}, std::bind_front(window_rows, axis), {axis.stride, 1}};
  }

  std::optional<RowMap> declared_rows() const {
    std::optional<RowMap> map = same_rows(op_.inputs.size());
    const std::int64_t above = op_.options.integer("rows_above");
    const std::int64_t taps = above + 1 + op_.options.integer("rows_below");
    if (map) map->read_by = window({height(), height(), taps, 1, 1, above}).read_by;
    return map;
  }

  /// Tap k of input row i adds to output row i x stride - padding + k.
  std::optional<RowMap> transposed_window() const {
    const std::int64_t stride = op_.options.integer("stride_h");
    if (!takes_rows(2) || !has_input(1) || input(1).shape.size() != 4 || stride < 1) return {};
    const std::int64_t taps = input(1).shape[1];
    const std::int64_t spare = (height() - 1) / stride * stride + taps - height();
    const std::int64_t padding =
        op_.options.integer("padding") == kSamePadding ? std::max<std::int64_t>(spare, 0) / 2 : 0;
    const auto read_by = [=, rows = height(2)](std::int32_t row) {
      const std::int64_t end = std::min<std::int64_t>((row + padding) / stride + 1, rows);
      const std::int64_t first = std::max<std::int64_t>(row + padding + stride - taps, 0) / stride;
      return first < end ? rows_from(first, end - first) : RowRange{};
    };
    return RowMap{{2}, read_by, {1, stride}};
  }

  std::optional<RowMap> padded_rows() const {
    const auto margins = table();
    if (!margins || margins->size() != 2 * output_.shape.size()) return {};
    const std::int64_t before = (*margins)[2];
    const std::int64_t rows = height(0);
    if (before < 0 || before > height() - rows) return {};
    if (op_.code != OpCode::MIRROR_PAD) return window({rows, height(), 1, 1, 1, before});
    const std::int64_t skipped = op_.options.integer("mode") == 0 ? 1 : 0;
    if (std::max(before, height() - rows - before) > rows - skipped) return {};
    return RowMap{{0}, [=](std::int32_t row) {
                    const std::int64_t at = row - before;
                    if (at < 0) return rows_from(skipped - 1 - at);
                    return rows_from(at < rows ? at : 2 * rows - 1 - skipped - at);
                  }};
  }

  /// Several rows become one, or one becomes several.
  std::optional<RowMap> regrouped_rows() const {
    const std::int32_t fewer = std::min(height(0), height());
    if (std::max(height(0), height()) % fewer != 0 || input(0).size() != output_.size()) return {};
    const RowRate rate{height(0) / fewer, height() / fewer};
    const auto read_by = [=](std::int32_t row) {
      return rows_from(row / rate.written * rate.read, rate.read);
    };
    return RowMap{{0}, read_by, rate};
  }

  std::optional<RowMap> sliced_rows() const {
    const auto axes = slice_axes(subgraph_, op_);
    if (!axes || (op_.options.integer("shrink_axis_mask") & 3) != 0) return {};
    const SliceAxis rows = (*axes)[1];
    if (rows.step < 1 || rows.first + (height() - 1) * rows.step >= height(0)) return {};
    const auto read_by = [=](std::int32_t row) { return rows_from(rows.first + row * rows.step); };
    return RowMap{{0}, read_by, {rows.step, 1}};
  }

  /// A list that repeats a short pattern, each time some rows further down, has a steady rate.
  std::optional<RowMap> listed_rows() const {
    constexpr std::int64_t kLongestPattern = 16;
    const auto list = table();
    if (!list || input(1).shape.size() != 1 || axis_of(input(0)) != 1 ||
        std::ssize(*list) != height() || std::ranges::min(*list) < 0 ||
        std::ranges::max(*list) >= height(0)) {
      return {};
    }
    RowMap map{{0},
               [rows = *list](std::int32_t row) { return rows_from(rows[row]); },
               {height(0), height()}};
    for (std::int64_t length = 1; length <= kLongestPattern && length < height(); ++length) {
      const std::int64_t step = (*list)[length] - list->front();
      const auto is_step = [&](std::int64_t later, std::int64_t row) {
        return later - row == step;
      };
      if (step <= 0 || !std::equal(list->begin() + length, list->end(), list->begin(), is_step))
        continue;
      map.rate = {step, length};
      break;
    }
    return map;
  }

  /// A stage has one pace for all its inputs, so only the tallest part comes by rows.
  std::optional<RowMap> stacked_rows() const {
    if (axis_of(output_) != 1) return {};
    std::size_t tallest = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    for (std::size_t slot = 0; slot < op_.inputs.size(); end += height(slot++)) {
      if (!takes_rows(slot)) return {};
      if (height(slot) <= height(tallest)) continue;
      tallest = slot;
      start = end;
    }
    if (end != height() || std::ranges::count(op_.inputs, op_.inputs[tallest]) != 1) return {};
    return RowMap{{tallest}, window({height(tallest), height(), 1, 1, 1, start}).read_by};
  }

  const Subgraph& subgraph_;
  const Operator& op_;
  const Tensor& output_;
};

std::optional<RowMap> row_map(const Subgraph& subgraph, const Operator& op) {
  return op.outputs.size() == 1 ? RowMapper(subgraph, op).map() : std::nullopt;
}

}  // namespace

bool has_rows(const Tensor& tensor) { return lies_in_rows(tensor) && !tensor.is_variable; }

bool lies_in_rows(const Tensor& tensor) {
  return tensor.shape.size() >= 3 && tensor.shape[0] == 1 &&
         tensor.layout == TensorLayout::channels_last &&
         traits_of(tensor.type).block_elements == 1 && !tensor.sparsity && tensor.size() != 0 &&
         height_of(tensor) <= limits::kTiledRows;
}

std::vector<std::size_t> row_inputs(const Subgraph& subgraph, const Operator& op) {
  return row_map(subgraph, op).value_or(RowMap{}).inputs;
}

std::vector<RowRange> rows_read(const Subgraph& subgraph, const Operator& op) {
  const RowMap map = row_map(subgraph, op).value();
  std::vector<RowRange> rows(height_of(subgraph.tensors[op.outputs[0]]));
  for (std::int32_t row = 0; row < std::ssize(rows); ++row) rows[row] = map.read_by(row);
  return rows;
}

RowRate row_rate(const Subgraph& subgraph, const Operator& op) {
  return row_map(subgraph, op).value_or(RowMap{}).rate;
}

bool has_general_rows(const Subgraph& subgraph, const Operator& op, bool accumulates) {
  if (subgraph.tensors[accumulates ? op.inputs[0] : op.outputs[0]].shape.size() != 4) return true;
  const Access access = op.kind().access;
  const std::int64_t axis = op.options.integer("axis");
  return !accumulates && access != Access::elementwise && access != Access::last_axis &&
         access != Access::window && access != Access::pad && !is_resize(op) &&
         !has_declared_rows(op) && op.code != OpCode::ADD_N &&
         (op.code != OpCode::CONCATENATION || axis == 1 || axis == -3);
}

}  // namespace toolkit
