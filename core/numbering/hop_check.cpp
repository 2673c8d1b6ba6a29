#include "core/numbering/hop_check.hpp"

#include "core/base/text.hpp"

namespace toolkit {
namespace {

using namespace numbering;

/// The inputs hold the last `frames` of the windows.
std::vector<NumberedRows> frames_of(TimedSubgraph model, const Hop& hop, std::int32_t frames) {
  if (model.subgraph.inputs.size() != hop.windows.size()) throw RowFault("it has other inputs");
  std::vector<NumberedRows> inputs;
  for (const auto& [shape, axis] : hop.windows) {
    const std::int64_t index = std::ssize(inputs);
    const TensorId id = model.subgraph.inputs[index];
    const Tensor& input = model.subgraph.tensors[id];
    const std::int32_t in_frame = shape[axis] / hop.window_frames;
    Shape expected = shape;
    expected[axis] = frames * in_frame;
    if (input.shape != expected || model.axes[id] != axis)
      throw RowFault(cat("input ", index, " does not hold ", counted(frames, "frame")));
    NumberedRows& rows = inputs.emplace_back();
    const Number own = number_of_layout(input, axis).add(index);
    for (std::int32_t row = shape[axis] - expected[axis]; row < shape[axis]; ++row)
      rows.push_back({Number(own).add(row % in_frame), row / in_frame});
  }
  return inputs;
}

void compare_outputs(TimedSubgraph whole, TimedSubgraph one_hop, const Hop& hop) {
  const auto right = number_outputs(whole, frames_of(whole, hop, hop.window_frames), hop.frames);
  const auto given = number_outputs(one_hop, frames_of(one_hop, hop, hop.frames), hop.frames);
  if (given.size() != right.size()) throw RowFault("it has other outputs");
  for (std::size_t i = 0; i < right.size(); ++i) {
    const TensorId ours = one_hop.subgraph.outputs[i];
    const TensorId theirs = whole.subgraph.outputs[i];
    if (one_hop.axes[ours] != whole.axes[theirs] ||
        number_of_layout(one_hop.subgraph.tensors[ours], -1) !=
            number_of_layout(whole.subgraph.tensors[theirs], -1)) {
      throw RowFault(cat("output ", i, " has another type or shape"));
    }
    for (std::size_t row = 0; row < right[i].size(); ++row) {
      if (!given[i][row].has_value_of(right[i][row]))
        throw RowFault(cat("row ", row, " of output ", i, " is not the whole model's"));
      if (given[i][row].age >= hop.hops_to_fill())
        throw RowFault(cat("row ", row, " of output ", i, " is wrong for the first full window"));
    }
  }
}

}  // namespace

std::string hop_fault(TimedSubgraph whole, TimedSubgraph one_hop, const Hop& hop) {
  try {
    compare_outputs(whole, one_hop, hop);
    return "";
  } catch (const RowFault& fault) {
    return fault.what();
  }
}

}  // namespace toolkit
