#include "core/recordings/recording.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

/// `bytes` are [rows, columns, cell_bytes].
Bytes with_axes_swapped(const Bytes& bytes, std::size_t rows, std::size_t columns,
                        std::size_t cell_bytes) {
  if (rows == 1 || columns == 1) return bytes;
  std::vector<std::uint8_t> swapped(bytes.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      std::copy_n(bytes.data() + (row * columns + column) * cell_bytes, cell_bytes,
                  swapped.data() + (column * rows + row) * cell_bytes);
    }
  }
  return Bytes(std::move(swapped));
}

}  // namespace

FrameLayout::FrameLayout(const Workload& workload, std::size_t input) {
  const Hop& hop = workload.hop.value();
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  frame = entry.tensors[entry.inputs[input]];
  axis = hop.windows[input].axis;
  frame.shape[axis] /= hop.frames;
  if (frame.size() == 0 || traits_of(frame.type).block_elements != 1) {
    throw InputError("a frame of ", in_quotes(frame.name), " is ", type_and_shape(frame),
                     ", and a recording needs values of whole bytes");
  }
  for (std::int32_t outer = 0; outer < axis; ++outer) parts *= frame.shape[outer];
  part_bytes = frame.size() / parts;
}

Tensor FrameLayout::tensor_of(std::int32_t frames) const {
  Tensor tensor = frame;
  tensor.shape[axis] *= frames;
  return tensor;
}

Bytes FrameLayout::to_frames(const Bytes& tensor) const {
  return with_axes_swapped(tensor, parts, tensor.size() / frame.size(), part_bytes);
}

Bytes FrameLayout::to_tensor(const Bytes& frames) const {
  return with_axes_swapped(frames, frames.size() / frame.size(), parts, part_bytes);
}

Recording::Recording(const Workload& workload, std::vector<Bytes> frames)
    : layouts_(frame_layouts(workload)),
      frames_(std::move(frames)),
      hop_frames_(workload.hop->frames),
      window_frames_(workload.hop->window_frames) {}

std::vector<Bytes> Recording::latest(std::size_t count, std::size_t hop) const {
  const std::size_t first = (hop + 1) * hop_frames_ - count;
  std::vector<Bytes> inputs;
  inputs.reserve(layouts_.size());
  for (std::size_t i = 0; i < layouts_.size(); ++i) {
    const std::size_t size = layouts_[i].frame.size();
    inputs.push_back(layouts_[i].to_tensor(frames_[i].slice(first * size, count * size)));
  }
  return inputs;
}

std::vector<FrameLayout> frame_layouts(const Workload& workload) {
  std::vector<FrameLayout> layouts;
  while (layouts.size() < workload.hop->windows.size())
    layouts.emplace_back(workload, layouts.size());
  return layouts;
}

std::string window_text(const Hop& hop, std::size_t index) {
  const std::size_t end = (index + 1) * hop.frames;
  return cat("frames ", grouped(end - hop.window_frames), " to ", grouped(end - 1));
}

}  // namespace toolkit
