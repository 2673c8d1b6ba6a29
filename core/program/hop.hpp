// What a caller must know of a plan for --hop.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit {

/// The workload's graph is then that of one hop. Its inputs are the new frames, oldest first, and
/// it keeps the rest as state. Once a window is full, its outputs are the whole model's.
struct Hop {
  /// One input of the whole model.
  struct Window {
    Shape shape;
    /// Time runs along this axis, both here and in the hop's input. A frame may take several of its
    /// positions, as in a flat input.
    std::int32_t axis = 0;
    bool operator==(const Window&) const = default;
  };
  std::vector<Window> windows;  // There is one for each input.
  std::int32_t frames = 0;
  std::int32_t window_frames = 0;

  std::int32_t kept_layers = 0;  // Of the model's `layers`, so many compute only some rows.
  std::int32_t layers = 0;
  std::uint64_t whole_macs = 0;
  std::optional<std::uint64_t> whole_cycles;  // It is an estimate.
  std::vector<std::int32_t> cheaper_hops;     // These near hops would each need less work.
  std::vector<std::string> notes;             // These say where rows stop being kept, and why.

  /// Returns the count of runs after a reset, of which the last is the first with a result.
  std::int32_t hops_to_fill() const { return (window_frames + frames - 1) / frames; }
  bool operator==(const Hop&) const = default;
};

}  // namespace toolkit
