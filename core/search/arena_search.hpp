// This finds the smallest arena for operators that run whole, and for a given tiling of them.
#pragma once

#include <memory>

#include "core/plan/plan.hpp"
#include "core/search/options.hpp"
#include "core/search/packing.hpp"
#include "core/search/tiling.hpp"

namespace toolkit {

/// Many placements are tried for one program, so they share it.
struct Placed {
  std::shared_ptr<const Lowering> lowering;
  Placement placement;
};

/// This is a program in one memory, with what it takes to spread it over several.
struct Arrangement {
  Placed placed;
  /// It is of the order that was searched for, which `placed` may not have if that packed worse.
  std::shared_ptr<const Lowering> searched;
  Sharing sharing;  // This is all that `searched` permits.

  std::uint64_t arena_bytes() const { return placed.placement.arena_bytes(); }
};

/// Returns what is left of the options for whole operators under the schedule's cascades.
std::vector<SharingOptions> sharing_for(const Workload& workload, const Schedule& schedule,
                                        std::vector<SharingOptions> sharing);

class ArenaSearch {
 public:
  /// Starts with the baseline. `workload` and `options` must outlive it.
  ArenaSearch(const Workload& workload, const PlanOptions& options);

  /// Tries orders and ways to share. `prove` spends what effort is left on raising the bound.
  void search_whole(Effort& effort, bool prove);
  /// Packs one tiling. Call search_whole first.
  Arrangement pack_tiled(const Tiling& tiling, Effort& effort) const;
  /// Packs any schedule, and stops at `goal`, a height without the stacked bytes.
  Arrangement pack_schedule(Schedule schedule, std::uint64_t goal, Effort& effort) const;
  /// Returns a bound on the height of that packing.
  std::uint64_t least_height(Schedule schedule) const;

  /// Returns the work that packing one program with overlap deserves.
  std::uint64_t packing_work() const;

  Arrangement whole;  // It is the best so far.
  Ordering ordering;
  std::uint64_t baseline_bytes = 0;
  std::uint64_t stacked_bytes = 0;  // Permanent buffers take these.
  Bound bound;

 private:
  class Packer;

  std::shared_ptr<const Lowering> lowered(Schedule schedule) const;
  Placed placed(const std::shared_ptr<const Lowering>& lowering, const Packing& packing,
                const pack::Offsets& offsets) const;
  std::string scope() const;
  void try_as_the_runtime_would();
  void prove_by_packing(Effort& effort);

  const Workload& workload_;
  const PlanOptions& options_;
  std::shared_ptr<const Lowering> stored_;
  /// The pinned buffers end here, and so does the largest that is never live.
  std::uint64_t floor_ = 0;
  std::vector<SharingOptions> sharing_options_;
};

}  // namespace toolkit
