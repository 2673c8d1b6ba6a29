// A recording is the inputs of a plan for --hop over any length of time.
#pragma once

#include <vector>

#include "core/program/workload.hpp"

namespace toolkit {

/// This says how a tensor holds frames: as [parts, frames, part_bytes]. Where time is the outermost
/// axis that is longer than 1, there is one part.
struct FrameLayout {
  FrameLayout(const Workload& workload, std::size_t input);

  Tensor frame;  // It is the input, cut to one frame.
  std::int32_t axis = 0;
  std::size_t parts = 1;
  std::size_t part_bytes = 0;

  /// Returns the input as it would be with so many frames.
  Tensor tensor_of(std::int32_t frames) const;
  /// Turns the bytes of such a tensor into one frame after another.
  Bytes to_frames(const Bytes& tensor) const;
  Bytes to_tensor(const Bytes& frames) const;
};

class Recording {
 public:
  /// `frames` has each input's frames one after another, and as many for each.
  Recording(const Workload& workload, std::vector<Bytes> frames);

  std::size_t frames() const { return frames_.front().size() / layouts_.front().frame.size(); }
  /// The frames after the last whole hop are left out.
  std::size_t hops() const { return frames() / hop_frames_; }

  /// Returns what each input of the plan takes in that hop, which counts from 0.
  std::vector<Bytes> new_frames(std::size_t hop) const { return latest(hop_frames_, hop); }
  /// Returns the whole model's inputs after that hop, which must have filled the window.
  std::vector<Bytes> window(std::size_t hop) const { return latest(window_frames_, hop); }

 private:
  std::vector<Bytes> latest(std::size_t count, std::size_t hop) const;

  std::vector<FrameLayout> layouts_;
  std::vector<Bytes> frames_;
  std::size_t hop_frames_;
  std::size_t window_frames_;
};

std::vector<FrameLayout> frame_layouts(const Workload& workload);

/// Returns text such as "frames 1 to 49" for the window after that hop. Both count from 0.
std::string window_text(const Hop& hop, std::size_t index);

}  // namespace toolkit
