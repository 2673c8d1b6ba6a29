#include "core/graph/geometry.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/graph/layout.hpp"

namespace toolkit {
namespace {

void check_steps(std::int64_t taps, std::int64_t stride, std::int64_t dilation) {
  if (taps < 1 || stride < 1 || dilation < 1) {
    throw InputError("its filter size, stride and dilation must be at least 1");
  }
}

WindowAxis window_axis(const Operator& op, std::int64_t input, std::int64_t output,
                       std::int64_t taps, const char* stride_option, const char* dilation_option,
                       const char* padding_option) {
  WindowAxis axis{input,
                  output,
                  taps,
                  op.options.integer(stride_option),
                  op.options.integer(dilation_option, 1),
                  0};
  check_steps(axis.taps, axis.stride, axis.dilation);
  if (op.options.integer("padding") == kSamePadding) {
    const std::int64_t reach = (output - 1) * axis.stride + (taps - 1) * axis.dilation + 1;
    axis.padding = std::max<std::int64_t>(reach - input, 0) / 2;
  }
  if (op.options.integer("padding") == kExplicitPadding) {
    axis.padding = op.options.integer(padding_option);
  }
  return axis;
}

/// Returns the extent of an axis, counted from the end, or 1 past the rank.
std::uint64_t from_end(const Tensor& tensor, std::size_t axis) {
  const Shape shape = channels_last_shape(tensor);
  return axis < shape.size() ? shape[shape.size() - 1 - axis] : 1;
}

}  // namespace

std::int64_t window_outputs(std::int64_t input, std::int64_t taps, std::int64_t stride,
                            std::int64_t dilation, bool same_padding) {
  check_steps(taps, stride, dilation);
  const std::int64_t lost = same_padding ? 0 : (taps - 1) * dilation;
  return std::max<std::int64_t>(input - lost + stride - 1, 0) / stride;
}

Window window_of(const Subgraph& subgraph, const Operator& op) {
  const auto image = [&](TensorId id, const char* role) {
    const Tensor& tensor = subgraph.tensors[id];
    if (tensor.shape.size() != 4) {
      throw InputError("its ", role, " is ", type_and_shape(tensor), ", but must have rank 4");
    }
    return channels_last_shape(tensor);
  };
  const Shape input = image(op.inputs[0], "input");
  const Shape output = image(op.outputs[0], "output");
  const bool has_filter = op.kind().required_inputs > 1;
  const auto taps = [&](std::size_t axis, const char* option) -> std::int64_t {
    return has_filter ? image(op.inputs[1], "filter")[axis] : op.options.integer(option);
  };
  return {window_axis(op, input[1], output[1], taps(1, "filter_height"), "stride_h",
                      "dilation_h_factor", "padding_top"),
          window_axis(op, input[2], output[2], taps(2, "filter_width"), "stride_w",
                      "dilation_w_factor", "padding_left")};
}

std::optional<std::vector<SliceAxis>> slice_axes(const Subgraph& subgraph, const Operator& op) {
  const bool is_strided = op.code == OpCode::STRIDED_SLICE;
  if ((!is_strided && op.code != OpCode::SLICE) || op.inputs.size() != (is_strided ? 4U : 3U) ||
      op.outputs.size() != 1 || std::ranges::count(op.inputs, kNoTensor) != 0 ||
      op.options.integer("ellipsis_mask") != 0 || op.options.integer("new_axis_mask") != 0) {
    return {};
  }
  const Shape& shape = subgraph.tensors[op.inputs[0]].shape;
  const auto begins = subgraph.tensors[op.inputs[1]].integers();
  if (!begins || begins->size() > std::min<std::size_t>(shape.size(), 32)) return {};
  const auto steps = is_strided ? subgraph.tensors[op.inputs[3]].integers()
                                : std::vector<std::int64_t>(begins->size(), 1);
  if (!steps || steps->size() != begins->size()) return {};
  std::vector<SliceAxis> axes(shape.size());
  for (std::size_t axis = 0; axis < begins->size(); ++axis) {
    if (!std::in_range<std::int32_t>((*steps)[axis])) return {};
    const bool is_masked = (op.options.integer("begin_mask") >> axis & 1) != 0;
    const std::int64_t begin = is_masked ? 0 : (*begins)[axis];
    axes[axis] = {std::clamp<std::int64_t>(begin < 0 ? begin + shape[axis] : begin, 0, shape[axis]),
                  (*steps)[axis]};
  }
  return axes;
}

/// Returns the byte at which a slice's output starts in its input, if it is one run of those bytes.
static std::optional<std::uint64_t> slice_offset(const Subgraph& subgraph, const Operator& op) {
  const auto axes = slice_axes(subgraph, op);
  if (!axes) return {};
  const Tensor& input = subgraph.tensors[op.inputs[0]];
  const Tensor& output = subgraph.tensors[op.outputs[0]];
  if (output.shape.size() != input.shape.size() || output.size() == 0 ||
      output.layout != input.layout || traits_of(input.type).block_elements != 1) {
    return {};
  }
  std::uint64_t stride = traits_of(input.type).block_bytes;
  std::uint64_t offset = 0;
  bool has_gaps = false;  // An inner axis is not taken whole.
  for (std::size_t axis = axes->size(); axis-- > 0;) {
    if ((*axes)[axis].step < 1) return {};
    if (output.shape[axis] > 1 && (has_gaps || (*axes)[axis].step != 1)) return {};
    has_gaps = has_gaps || output.shape[axis] != input.shape[axis];
    offset += (*axes)[axis].first * stride;
    stride *= input.shape[axis];
  }
  return offset + output.size() <= input.size() ? std::optional(offset) : std::nullopt;
}

std::optional<Parts> contiguous_parts(const Subgraph& subgraph, const Operator& op) {
  if (const auto offset = slice_offset(subgraph, op)) return Parts{op.inputs[0], {*offset}};
  const Access access = op.kind().access;
  if (access != Access::join && access != Access::split) return {};
  Parts parts{access == Access::join ? op.outputs[0] : op.inputs[leading_input(op)]};
  std::int64_t axis = op.options.integer("axis");
  if (op.code == OpCode::SPLIT || op.code == OpCode::SPLIT_V) {
    const auto values = subgraph.tensors[op.inputs[op.code == OpCode::SPLIT ? 0 : 2]].integers();
    if (!values || values->size() != 1) return {};
    axis = values->front();
  }
  const Tensor& whole = subgraph.tensors[parts.whole];
  if (axis < 0) axis += std::ssize(whole.shape);
  if (axis < 0 || axis >= std::ssize(whole.shape) || traits_of(whole.type).block_elements != 1 ||
      std::count(whole.shape.begin(), whole.shape.begin() + axis, 1) != axis) {
    return {};
  }
  std::uint64_t offset = 0;
  for (const TensorId part : access == Access::join ? op.inputs : op.outputs) {
    if (part == kNoTensor || subgraph.tensors[part].layout != whole.layout) return {};
    parts.offsets.push_back(offset);
    offset += subgraph.tensors[part].size();
  }
  return offset == whole.size() ? std::optional(parts) : std::nullopt;
}

std::uint64_t count_macs(const Subgraph& subgraph, const Operator& op) {
  const auto input = [&](std::size_t index) -> const Tensor& {
    return subgraph.tensors[op.inputs[index]];
  };
  const auto per_output = [&](std::uint64_t macs) {
    return checked_multiply(subgraph.tensors[op.outputs[0]].elements(), macs);
  };
  // Each weight meets every position of `tensor` once.
  const auto per_position = [](const Tensor& tensor, std::uint64_t weights) {
    return checked_multiply(tensor.elements() / std::max<std::uint64_t>(from_end(tensor, 0), 1),
                            weights);
  };
  const auto weights_among = [&](std::size_t first, std::size_t last) {
    std::uint64_t weights = 0;
    for (std::size_t i = first; i <= last && i < op.inputs.size(); ++i) {
      if (op.inputs[i] != kNoTensor) weights += input(i).elements();
    }
    return weights;
  };
  switch (op.code) {
    case OpCode::GROUP: {
      std::uint64_t macs = 0;
      for (const Operator& member : op.members)
        macs = checked_add(macs, count_macs(subgraph, member));
      return macs;
    }
    case OpCode::CONV_2D:
    case OpCode::CONV_3D:
    case OpCode::DEPTHWISE_CONV_2D:
      return per_position(subgraph.tensors[op.outputs[0]], input(1).elements());
    case OpCode::TRANSPOSE_CONV:
    case OpCode::CONV_3D_TRANSPOSE:
      return per_position(input(2), input(1).elements());
    case OpCode::FULLY_CONNECTED:
      return per_output(from_end(input(1), 0));
    case OpCode::BATCH_MATMUL:
      return per_output(from_end(input(0), op.options.integer("adj_x") != 0 ? 1 : 0));
    case OpCode::SVDF:
      return per_position(input(0), weights_among(1, 2));
    case OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM:
      return per_position(input(0), weights_among(1, 8));
    default:
      return 0;
  }
}

bool has_spare_rows(const Subgraph& subgraph, const Operator& op) {
  if (op.code != OpCode::FULLY_CONNECTED) return false;
  const Tensor& input = subgraph.tensors[op.inputs[0]];
  const Shape& weights = subgraph.tensors[op.inputs[1]].shape;
  const Shape& output = subgraph.tensors[op.outputs[0]].shape;
  return input.shape.size() > 2 && weights.size() == 2 && output.size() == 2 &&
         input.shape.back() < weights[1] && input.elements() != 0 && output[1] == weights[0] &&
         std::cmp_equal(output[0], input.elements() / input.shape.back());
}

}  // namespace toolkit
