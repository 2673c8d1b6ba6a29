#include "core/hops/windows.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/edit/permutation.hpp"
#include "core/graph/geometry.hpp"

namespace toolkit::hops {
namespace {

void check_has_no_state(const Graph& graph, SubgraphId entry) {
  for (const SubgraphId id : reachable_subgraphs(graph, entry)) {
    const Subgraph& subgraph = graph.subgraphs[id];
    const auto is_state = [&](TensorId tensor) {
      return tensor != kNoTensor && subgraph.tensors[tensor].is_variable;
    };
    for (OperatorRef ref{id, 0}; ref.op < std::ssize(subgraph.operators); ++ref.op) {
      const Operator& op = graph[ref];
      if (op.code != OpCode::READ_VARIABLE && op.code != OpCode::ASSIGN_VARIABLE &&
          std::ranges::none_of(op.inputs, is_state) && std::ranges::none_of(op.outputs, is_state)) {
        continue;
      }
      throw UsageError("--hop: the model has state of its own, in ", op.name(),
                       ", so its result does not follow from one window; run it without --hop");
    }
  }
}

/// Returns the axes after the batch that are longer than 1.
std::vector<std::int32_t> long_axes(const Shape& shape) {
  std::vector<std::int32_t> axes;
  for (std::int32_t axis = shape.size() == 1 ? 0 : 1; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

/// Returns whether a layer works along that time, or on each frame.
bool reaches_a_layer(const Subgraph& subgraph, const Timing& timing) {
  for (std::size_t id = 0; id < subgraph.operators.size(); ++id) {
    const Operator& op = subgraph.operators[id];
    const bool is_layer = op.kind().access == Access::window || count_macs(subgraph, op) != 0;
    if (is_layer && timing.maps[id] && timing.axes[op.outputs[0]] != kNoAxis) return true;
  }
  return false;
}

std::string input_text(const Subgraph& subgraph, std::size_t index) {
  const Tensor& input = subgraph.tensors[subgraph.inputs[index]];
  return cat("input ", in_quotes(input.name), " is ", type_and_shape(input));
}

std::vector<std::int32_t> stated_axes(const Subgraph& subgraph, std::int32_t axis) {
  for (std::size_t i = 0; i < subgraph.inputs.size(); ++i) {
    const Shape& shape = subgraph.tensors[subgraph.inputs[i]].shape;
    if (axis < std::ssize(shape) && shape[axis] > 1) continue;
    throw UsageError("--hop-axis ", axis, ": ", input_text(subgraph, i), ", which has ",
                     axis < std::ssize(shape) ? "one position along it" : "no such axis");
  }
  return std::vector(subgraph.inputs.size(), axis);
}

/// Returns the rows that a view makes one frame of, in an input that has only one long axis.
std::int32_t positions_in_frame(const Subgraph& subgraph, const Timing& timing, TensorId input) {
  const Tensor& flat = subgraph.tensors[input];
  if (std::cmp_not_equal(flat.elements(), flat.shape[timing.axes[input]])) return 1;
  std::vector<bool> is_flat(subgraph.tensors.size());
  is_flat[input] = true;
  for (std::size_t id = 0; id < subgraph.operators.size(); ++id) {
    const Operator& op = subgraph.operators[id];
    const std::optional<TimeMap>& map = timing.maps[id];
    if (!map || !is_flat[op.inputs[map->slots[0]]]) continue;
    const Access access = op.kind().access;
    if (access == Access::view && map->stride > 1) return static_cast<std::int32_t>(map->stride);
    is_flat[op.outputs[0]] = access == Access::view || access == Access::elementwise;
  }
  return 1;
}

std::vector<std::int32_t> found_axes(const Subgraph& subgraph) {
  std::vector<std::vector<std::int32_t>> choices;
  choices.reserve(subgraph.inputs.size());
  for (const TensorId input : subgraph.inputs)
    choices.push_back(long_axes(subgraph.tensors[input].shape));
  const auto refuse = [&](std::size_t index, const char* reason) {
    throw UsageError("--hop: the model has no time axis: ", input_text(subgraph, index), reason);
  };
  if (const auto none = std::ranges::find_if(choices, &std::vector<std::int32_t>::empty);
      none != choices.end()) {
    refuse(none - choices.begin(), ", so it holds one frame");
  }
  // Each input takes its choice of that number, or else its last.
  const auto axes_for = [&](std::size_t number) {
    std::vector<std::int32_t> axes;
    axes.reserve(choices.size());
    for (const auto& own : choices) axes.push_back(own[std::min(number, own.size() - 1)]);
    return axes;
  };
  const std::size_t most = std::ranges::max(choices, {}, &std::vector<std::int32_t>::size).size();
  for (std::size_t number = 0; number < most; ++number) {
    if (reaches_a_layer(subgraph, trace_time(subgraph, axes_for(number)))) return axes_for(number);
  }
  const Timing timing = trace_time(subgraph, axes_for(0));
  for (std::size_t i = 0; i < choices.size(); ++i) {
    const TensorId input = subgraph.inputs[i];
    const bool is_vector = choices[i].front() + 1 == std::ssize(subgraph.tensors[input].shape);
    if (is_vector && positions_in_frame(subgraph, timing, input) == 1) {
      refuse(i,
             ", and no layer slides along it. If it is a window all the same, --hop-axis makes "
             "each position of an axis a frame");
    }
  }
  return axes_for(0);
}

}  // namespace

Hop find_windows(const Graph& graph, SubgraphId entry, const Rules& rules) {
  const Subgraph& subgraph = graph.subgraphs[entry];
  check_has_no_state(graph, entry);
  if (subgraph.inputs.empty()) throw UsageError("--hop: the model has no time axis, and no input");
  const std::vector<std::int32_t> axes =
      rules.hop_axis ? stated_axes(subgraph, *rules.hop_axis) : found_axes(subgraph);
  const Timing timing = trace_time(subgraph, axes);

  Hop hop{.frames = rules.hop, .window_frames = INT32_MAX};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Tensor& input = subgraph.tensors[subgraph.inputs[i]];
    if (!can_permute(input) || input.size() == 0 || input.quantization.scales.size() > 1 ||
        std::ranges::count(subgraph.inputs, subgraph.inputs[i]) != 1) {
      throw UsageError("--hop: ", input_text(subgraph, i), ", which cannot be cut into frames");
    }
    hop.windows.push_back({input.shape, axes[i]});
    hop.window_frames =
        std::min(hop.window_frames,
                 input.shape[axes[i]] / positions_in_frame(subgraph, timing, subgraph.inputs[i]));
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (hop.windows[i].shape[axes[i]] % hop.window_frames == 0) continue;
    throw UsageError("--hop: all inputs must slide together, but one has ",
                     counted(hop.window_frames, "frame"), " and ", input_text(subgraph, i));
  }
  if (hop.frames > hop.window_frames) {
    throw UsageError("--hop ", hop.frames, " is longer than the window, which has ",
                     counted(hop.window_frames, "frame"), ": ", input_text(subgraph, 0),
                     ", with time along axis ", axes[0]);
  }
  return hop;
}

Timing timing_of(const Subgraph& subgraph, const Hop& hop) {
  std::vector<std::int32_t> axes;
  axes.reserve(hop.windows.size());
  for (const Hop::Window& window : hop.windows) axes.push_back(window.axis);
  return trace_time(subgraph, axes);
}

}  // namespace toolkit::hops
