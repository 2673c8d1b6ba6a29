#include "core/search/arena_search.hpp"

#include <algorithm>

#include "core/pack/greedy.hpp"
#include "core/pack/solve.hpp"
#include "core/runtimes/runtime.hpp"

namespace toolkit {

/// Packs programs with more and then fewer ties, and keeps the smallest arena in `best`.
class ArenaSearch::Packer {
 public:
  Packer(const ArenaSearch& search, const std::vector<SharingOptions>& sharing, std::uint64_t goal,
         Placed& best)
      : search_(search), workload_(search.workload_), sharing_(sharing), goal_(goal), best_(best) {}

  /// Over-reads may keep the arena above a packing that has reached the goal.
  bool done() const { return std::min(height_, to_beat()) <= goal_; }

  void try_rigidities(const std::shared_ptr<const Lowering>& lowering, Effort& effort) {
    std::optional<std::size_t> ties_before;
    for (const Rigidity rigidity :
         {Rigidity::every_tie, Rigidity::no_parts, Rigidity::views_only}) {
      if (done()) return;
      const Sharing chosen = choose_sharing(workload_, *lowering, sharing_, rigidity);
      if (std::exchange(ties_before, chosen.ties.size()) == chosen.ties.size()) continue;
      if (!try_packing(lowering, chosen, effort)) {
        try_packing(lowering, with_scratch_in_one_piece(workload_, lowering->program, chosen),
                    effort);
      }
    }
  }

 private:
  std::uint64_t to_beat() const {
    return best_.lowering ? best_.placement.arena_bytes() - search_.stacked_bytes : UINT64_MAX;
  }

  /// Returns false if the runtime would not find the gaps that the packing left for its scratch.
  bool try_packing(const std::shared_ptr<const Lowering>& lowering, const Sharing& chosen,
                   Effort& effort) {
    const Packing packing = make_packing(workload_, *lowering, chosen);
    if (lower_bound(packing.problem) >= to_beat()) return true;
    const std::uint64_t stacked = search_.stacked_bytes;
    pack::Aim aim{.good_enough = goal_};
    if (best_.lowering) aim.to_beat = to_beat();
    if (const auto& report = search_.options_.on_progress) {
      report(search_.whole.arena_bytes(), goal_ + stacked);
      aim.on_progress = [&](std::uint64_t height, std::uint64_t /*bound*/) {
        report(std::min(height, to_beat()) + stacked, goal_ + stacked);
      };
    }
    Effort share = effort.part(0.7);
    const pack::Solution solution = pack::solve(packing.problem, aim, share);
    Placed placed = search_.placed(lowering, packing, solution.offsets);
    const std::uint64_t arena_bytes = placed.placement.arena_bytes();
    const bool as_packed =
        runtime_of(workload_).place_own == nullptr || arena_bytes <= solution.height + stacked;
    if (as_packed) height_ = std::min(height_, solution.height);
    if (arena_bytes - stacked < to_beat()) best_ = std::move(placed);
    return as_packed;
  }

  const ArenaSearch& search_;
  const Workload& workload_;
  const std::vector<SharingOptions>& sharing_;
  std::uint64_t goal_;  // It is a height, without the stacked bytes.
  Placed& best_;
  std::uint64_t height_ = UINT64_MAX;
};

ArenaSearch::ArenaSearch(const Workload& workload, const PlanOptions& options)
    : workload_(workload), options_(options), stored_(lowered(stored_schedule(workload))) {
  const Packing packing = make_packing(workload, *stored_);
  whole.placed = placed(stored_, packing, greedy_by_size(packing.problem, pack::Gap::tightest));
  baseline_bytes = whole.arena_bytes();
  stacked_bytes = permanent_arena_bytes(workload, stored_->program);
  bound = {lower_bound(packing.problem) + stacked_bytes, "the stored order, without sharing"};
  for (const pack::Buffer& buffer : packing.problem.buffers) {
    if (!buffer.fixed_offset && buffer.lower < buffer.upper) continue;
    floor_ = std::max(floor_, buffer.fixed_offset.value_or(0) + buffer.size);
  }
}

std::shared_ptr<const Lowering> ArenaSearch::lowered(Schedule schedule) const {
  return std::make_shared<const Lowering>(lower(workload_, std::move(schedule)));
}

Placed ArenaSearch::placed(const std::shared_ptr<const Lowering>& lowering, const Packing& packing,
                           const pack::Offsets& offsets) const {
  return {lowering,
          place(workload_, *lowering, packing, offsets, start_placement(lowering->program))};
}

/// With overlap the bound is rarely reached, so a search would use all the work that it is given.
std::uint64_t ArenaSearch::packing_work() const {
  return std::min<std::uint64_t>(200'000 * stored_->program.planned_count, kPlanningWork / 4);
}

void ArenaSearch::search_whole(Effort& effort, bool prove) {
  sharing_options_ = find_sharing_options(workload_, stored_->program);
  {
    Effort share = effort.part(0.5);
    if (options_.on_progress) options_.on_progress(whole.arena_bytes(), floor_ + stacked_bytes);
    ordering = choose_order(workload_, *stored_, sharing_options_, share,
                            options_.reorders ? Reordering::free : Reordering::none);
  }
  bound = {std::max(ordering.lower_bound, floor_) + stacked_bytes, scope()};
  const bool reordered = ordering.order != stored_->schedule.order;
  whole.searched = reordered ? lowered({ordering.order}) : stored_;
  whole.sharing = choose_sharing(workload_, *whole.searched, sharing_options_, Rigidity::every_tie);

  const bool brief = !whole.sharing.overlaps.empty() && !options_.seconds;
  Effort share = brief ? Effort::of_work(packing_work(), options_.heartbeat) : effort.part(1);
  // An order that is not proven best is no reason to pack for ever below its own peak.
  Packer packer(*this, sharing_options_, std::max(ordering.peak, floor_), whole.placed);
  packer.try_rigidities(whole.searched, share);
  if (reordered) packer.try_rigidities(stored_, share);
  if (!packer.done()) try_as_the_runtime_would();
  if (prove && ordering.only_order && !packer.done()) prove_by_packing(share);
}

Arrangement ArenaSearch::pack_tiled(const Tiling& tiling, Effort& effort) const {
  Schedule schedule{ordering.order};
  schedule.order[workload_.entry] = tiling.order;
  for (const auto& cascade : tiling.cascades) schedule.cascades.push_back(*cascade);
  return pack_schedule(std::move(schedule), tiling.load, effort);
}

Arrangement ArenaSearch::pack_schedule(Schedule schedule, std::uint64_t goal,
                                       Effort& effort) const {
  const std::vector<SharingOptions> sharing = sharing_for(workload_, schedule, sharing_options_);
  Arrangement tiled{.searched = lowered(std::move(schedule))};
  tiled.sharing = choose_sharing(workload_, *tiled.searched, sharing, Rigidity::every_tie);
  Packer(*this, sharing, goal, tiled.placed).try_rigidities(tiled.searched, effort);
  return tiled;
}

std::uint64_t ArenaSearch::least_height(Schedule schedule) const {
  const Lowering lowering = lower(workload_, std::move(schedule));
  const Sharing sharing = choose_sharing(
      workload_, lowering, sharing_for(workload_, lowering.schedule, sharing_options_),
      Rigidity::every_tie);
  return lower_bound(make_packing(workload_, lowering, sharing).problem);
}

std::vector<SharingOptions> sharing_for(const Workload& workload, const Schedule& schedule,
                                        std::vector<SharingOptions> sharing) {
  for (const Cascade& cascade : schedule.cascades) {
    for (const Stage& stage : cascade.stages) sharing[workload.entry].reuses[stage.op].clear();
    // A ring shares its bytes with no view.
    std::vector<TensorId>& storage = sharing[workload.entry].storage;
    for (TensorId tensor = 0; tensor < std::ssize(storage); ++tensor) {
      if (storage[tensor] != tensor &&
          (cascade.ring_of(tensor) != nullptr || cascade.ring_of(storage[tensor]) != nullptr)) {
        storage[tensor] = tensor;
      }
    }
  }
  return sharing;
}

std::string ArenaSearch::scope() const {
  const std::string order = workload_.fixed_order || !workload_.pinned.empty()
                                ? "the runtime's order"
                            : options_.reorders ? "any order"
                                                : "this order";
  if (!workload_.runtime.shares) return order + ", without sharing";
  return order + " of whole operators, with sharing" +
         (workload_.rules.overlap ? " and overlap" : "");
}

/// A runtime's own planner takes the lowest gap, and of two equal sizes the later first. Trying
/// that too keeps a plan from being worse than none.
void ArenaSearch::try_as_the_runtime_would() {
  if (runtime_of(workload_).place_own == nullptr) return;
  Packing packing = make_packing(workload_, *stored_);
  std::ranges::reverse(packing.problem.buffers);
  std::ranges::reverse(packing.buffers);
  Placed candidate = placed(stored_, packing, greedy_by_size(packing.problem, pack::Gap::lowest));
  if (candidate.placement.arena_bytes() < whole.arena_bytes()) whole.placed = std::move(candidate);
}

/// With one order only, a bound on a problem that allows every choice of ties holds for them all.
void ArenaSearch::prove_by_packing(Effort& effort) {
  const auto sharing = [&](Rigidity rigidity) {
    return choose_sharing(workload_, *whole.searched, sharing_options_, rigidity);
  };
  if (whole.sharing.ties.size() != sharing(Rigidity::no_parts).ties.size()) return;
  const std::uint64_t height = whole.arena_bytes() - stacked_bytes;
  const pack::Solution solution =
      pack::solve(make_packing(workload_, *whole.searched, sharing(Rigidity::relaxed)).problem,
                  {.to_beat = height}, effort);
  bound.bytes = std::max(bound.bytes, std::min(solution.lower_bound, height) + stacked_bytes);
}

}  // namespace toolkit
