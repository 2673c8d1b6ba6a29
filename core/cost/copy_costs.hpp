// This counts the copies of tiles and weights, and estimates their time.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/cost/host_figures.hpp"
#include "core/program/placement.hpp"

namespace toolkit {

/// Returns the cycles that a byte of traffic adds in that memory.
double waits_per_byte(const Profile& profile, std::size_t memory);

/// Returns the part of a step's rows for which it takes the tail of that operand.
double share_in_tail(const Workload& workload, const Step& step, const View& operand);
/// Returns the cycles that a byte of the step's first input adds, on average.
double waits_of_image(const Workload& workload, const Placement& placement, const Step& step);

/// Returns the rows of each call, for each step that has tiles.
std::map<OperatorRef, std::vector<RowRange>> rows_of_tiled_calls(const Program& program);
std::vector<RowRange> rows_of_calls(const Pace& pace, std::int64_t turns,
                                    std::int32_t ticks_per_turn);

/// These are exact.
struct TileCounts {
  std::uint64_t tiles = 0;
  std::uint64_t starts = 0;  // The start hook is called so often.
  std::uint64_t loaded_bytes = 0;
  std::uint64_t kept_bytes = 0;
  std::uint64_t padded_bytes = 0;
  std::uint64_t moves = 0;  // So many calls keep or pad those bytes.
};

TileCounts count_tiles(const Tiles& tiles, std::span<const RowRange> calls);

struct CopyTime {
  std::uint64_t on_core = 0;
  std::uint64_t beside = 0;  // A DMA takes so long, while the core may go on.

  std::uint64_t total() const { return on_core + beside; }
};

class CopyCosts {
 public:
  explicit CopyCosts(const Workload& workload)
      : workload_(workload), host_(host_cycles(workload)) {}

  /// Of one fetch. The operator must have a block of weights.
  CopyTime weights(OperatorRef op) const;

  /// Returns what a step takes with these tiles, whose image adds `waits` a byte, above what it
  /// takes without them in the cheapest memory. It guesses if they have no operators yet.
  std::uint64_t tiles(OperatorRef op, const Tiles& tiles, std::span<const RowRange> calls,
                      double waits, bool has_weights_in_ram) const;

 private:
  /// `reading` is what the source adds.
  CopyTime through_hooks(std::uint64_t starts, std::uint64_t bytes, double reading) const;
  double tile_call(const Workload& part, bool has_weights_in_ram) const;

  const Workload& workload_;
  HostCycles host_;
};

}  // namespace toolkit
