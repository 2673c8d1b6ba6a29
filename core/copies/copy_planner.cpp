#include "core/copies/copy_planner.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#include "core/copies/fast_cascades.hpp"
#include "core/copies/gaps.hpp"
#include "core/copies/split_search.hpp"
#include "core/copies/tile_search.hpp"
#include "core/copies/weight_search.hpp"
#include "core/cost/copy_costs.hpp"
#include "core/verify/verifier.hpp"

namespace toolkit {
namespace {

/// Looking for gaps takes time in proportion to the square of the steps.
constexpr std::size_t kMostStepsToCopy = 2000;
/// Emitted C counts a tile's bytes in 32 bits.
constexpr std::uint64_t kMostRoom = std::uint64_t{1} << 30U;
constexpr std::size_t kMostSplitsToTry = 8;
constexpr std::uint64_t kSpreadWorkPerBuffer = 100'000;

/// Returns the memory that takes most of the plan's waits, or the fast one if it has none.
std::size_t slow_memory_of(const Plan& plan, std::size_t fast) {
  std::size_t slow = fast;
  double most = 0;
  for (std::size_t memory = 0; memory < plan.totals.memories.size(); ++memory) {
    const double waits = waits_per_byte(plan.workload.profile, memory) *
                         static_cast<double>(plan.totals.memories[memory].traffic_bytes);
    if (waits > most) std::tie(slow, most) = std::pair(memory, waits);
  }
  return slow;
}

bool kernels_need_memories(const Workload& workload) {
  return std::ranges::any_of(workload.kernels[workload.entry], &KernelChoice::needs_memories);
}

Banks banks_of(const Plan& plan, const PlanOptions& options) {
  const std::vector<Memory>& memories = plan.workload.profile.memories;
  Banks banks;
  // Of equally cheap memories it takes the one that the plan uses most.
  for (std::size_t memory = 1; memory < memories.size(); ++memory) {
    const auto rank = [&](std::size_t i) {
      return std::pair(-memories[i].cost, plan.placement.memories[i].arena_bytes);
    };
    if (rank(memory) > rank(banks.fast)) banks.fast = memory;
  }
  banks.slow = slow_memory_of(plan, banks.fast);
  const auto [arena_bytes, total_bytes] = plan.placement.memories[banks.fast];
  // A plan for size that has left the cheapest memory takes all of that one to be spent.
  const bool may_grow = plan.workload.profile.goal == Goal::speed ||
                        (banks.slow != banks.fast && !kernels_need_memories(plan.workload));
  std::uint64_t spare =
      may_grow ? excess(memories[banks.fast].capacity().value_or(kMostRoom), total_bytes) : 0;
  if (options.budget) spare = std::min(spare, excess(*options.budget, plan.totals.ram_bytes));
  // What follows the arena must stay aligned.
  for (const Buffer& buffer : plan.program.planned()) {
    if (!buffer.in_arena) spare -= spare % buffer.alignment;
  }
  banks.room = std::min(arena_bytes + spare, kMostRoom);
  return banks;
}

/// Cascades are offered only where they lower the load. One that spares a step in place the
/// costlier memory does not, unless that step counts as taking room for its output.
std::vector<SharingOptions> without_work_in_place(std::vector<SharingOptions> sharing) {
  for (SharingOptions& options : sharing) {
    for (std::vector<Reuse>& reuses : options.reuses)
      std::erase_if(reuses, [](const Reuse& reuse) { return reuse.kind == Reuse::Kind::in_place; });
  }
  return sharing;
}

Plan verified_successor(const Plan& before, Workload workload, const Placed& placed) {
  if (const auto faults = verify(workload, placed.lowering->program, placed.placement);
      !faults.empty())
    throw std::logic_error("the plan failed verification: " + faults.front().message);
  Plan plan = assemble_plan(std::move(workload), *placed.lowering, placed.placement, before.budget);
  plan.baseline_bytes = before.baseline_bytes;
  plan.bound = before.bound;
  return plan;
}

class CopyPlanner {
 public:
  CopyPlanner(const Plan& plan, const Target& target, const PlanOptions& options)
      : plan_(plan),
        workload_(plan.workload),
        target_(target),
        options_(options),
        banks_(banks_of(plan, options)),
        gap_(allowance_of(options.budgets, workload_.profile).gap_cycles),
        start_(std::make_shared<const Lowering>(plan)),
        best_{start_, plan.placement},
        best_work_(plan.totals) {}

  std::optional<Plan> plan() {
    if (banks_.slow != banks_.fast) find_tiles();
    ask_weights_in_flash(workload_, target_, banks_);
    consider(copy_weights_into_gaps(workload_, best_, banks_));
    if (best_.lowering == start_) return {};
    Plan plan = verified_successor(plan_, std::move(workload_), best_);
    if (!has_other_cascades_) plan.trade_off = plan_.trade_off;
    return plan;
  }

 private:
  Effort spreading_effort(std::uint64_t parts = 1) const {
    return Effort::of_work(
        std::min(kSpreadWorkPerBuffer * plan_.program.planned_count, kPlanningWork / 8) / parts,
        options_.heartbeat);
  }

  std::uint64_t slow_bytes(const Placement& placement) const {
    return placement.arena_bytes() - placement.memories[banks_.fast].arena_bytes;
  }

  /// For size, the costlier memories may take half as much again.
  std::uint64_t most_slow_bytes() const {
    const std::uint64_t bytes = slow_bytes(plan_.placement);
    return workload_.profile.goal == Goal::size ? bytes + bytes / 2 : UINT64_MAX / 2;
  }

  /// For size, more of the costlier memories must save a tenth of the time that they cost, and a
  /// split that takes less of them need only be as fast as the plan without copies.
  bool consider(Placed placed, bool is_split = false) {
    const Program& program = placed.lowering->program;
    if (placed.lowering == best_.lowering || slow_bytes(placed.placement) > most_slow_bytes() ||
        shortfall_of(workload_, add_up_ram(workload_, program, placed.placement),
                     options_.budget) != 0) {
      return false;
    }
    Work work = work_of(workload_, program, &placed.placement);
    std::uint64_t most_cost = best_work_.cost;
    if (workload_.profile.goal == Goal::size) {
      const std::uint64_t bytes = slow_bytes(placed.placement);
      const std::uint64_t best_bytes = slow_bytes(best_.placement);
      if (bytes > best_bytes) most_cost -= best_work_.memory_cost / 10;
      if (is_split && bytes < best_bytes - best_bytes / 10) most_cost = plan_.totals.cost;
    }
    if (work.cost > most_cost ||
        excess(work.longest_gap.cost, gap_) > excess(best_work_.longest_gap.cost, gap_)) {
      return false;
    }
    best_ = std::move(placed);
    best_work_ = std::move(work);
    return true;
  }

  void find_tiles() {
    TileMenus menus(workload_, banks_.room);
    TileSearch search(workload_, target_, banks_, menus);
    if (Placed filled = search.fill_gaps(best_); !filled.lowering->schedule.tiles.empty())
      consider(std::move(filled));
    // The waits for devices, and the memories that those need, were settled with the plan's RAM.
    if (!plan_.schedule.waits.empty() || kernels_need_memories(workload_)) return;
    const Lowering whole = lower(workload_, {plan_.schedule.order});
    const std::vector<SharingOptions> sharing = find_sharing_options(workload_, whole.program);
    std::vector<Placed> to_split;
    const auto try_schedule = [&](Schedule schedule) {
      Effort effort = spreading_effort();
      return consider(
          to_split.emplace_back(search.spread_with_gaps(std::move(schedule), sharing, effort)));
    };
    try_schedule(plan_.schedule);

    Effort effort = Effort::of_work(kPlanningWork / 4, options_.heartbeat);
    const Ordering ordering = [&] {
      Effort share = effort.part(0.2);
      return choose_order(workload_, whole, without_work_in_place(sharing), share);
    }();
    const Segments segments =
        find_segments(workload_, ordering, streamed_inputs(), gap_.value_or(UINT64_MAX), effort);
    for (std::vector<Cascade>& cascades : cascades_for_memories(
             workload_, ordering.order[workload_.entry], segments, load_limits(), banks_, menus)) {
      if (try_schedule({ordering.order, std::move(cascades)})) has_other_cascades_ = true;
    }
    // The two smallest tilings leave the most room for heads, and the best has the least to lose.
    to_split.resize(std::min<std::size_t>(to_split.size(), 2));
    if (std::ranges::count(to_split, best_.lowering, &Placed::lowering) == 0)
      to_split.push_back(best_);
    for (const Placed& placed : to_split) {
      const std::optional<Placed> split = with_splits(placed, search, sharing);
      if (split && consider(*split, true)) has_other_cascades_ = true;
    }
  }

  /// Keeps each split that saves time or bytes of the costlier memories, and costs none of those.
  std::optional<Placed> with_splits(const Placed& start, TileSearch& search,
                                    const std::vector<SharingOptions>& sharing) const {
    const std::vector<OperatorId> writers = writers_to_split(workload_, start, sharing);
    if (writers.empty()) return {};
    const auto cost_of = [&](const Placed& one) {
      return work_of(workload_, one.lowering->program, &one.placement).cost;
    };
    Effort first = spreading_effort(4);
    Placed placed = search.fill_gaps(compacted(workload_, start, banks_, sharing, first));
    std::size_t tries = 0;
    for (const OperatorId writer : writers) {
      Effort effort = spreading_effort(4);
      const std::optional<Placed> split =
          with_split(workload_, placed, writer, banks_, sharing, effort);
      if (!split) continue;
      Placed filled = search.fill_gaps(*split);
      if (std::pair(slow_bytes(filled.placement), cost_of(filled)) <
          std::pair(slow_bytes(placed.placement), cost_of(placed)))
        placed = std::move(filled);
      if (++tries == kMostSplitsToTry) break;
    }
    return placed.lowering->schedule.splits.empty() ? std::nullopt
                                                    : std::optional(std::move(placed));
  }

  std::vector<TensorId> streamed_inputs() const {
    std::vector<TensorId> inputs;
    for (const Cascade& cascade : plan_.schedule.cascades) {
      for (const Stream& stream : cascade.streams) inputs.push_back(stream.tensor);
    }
    return inputs;
  }

  std::vector<std::uint64_t> load_limits() const {
    const std::uint64_t slow = slow_bytes(plan_.placement);
    if (workload_.profile.goal == Goal::size)
      return {plan_.totals.arena_bytes, banks_.room + slow + slow / 4, most_slow_bytes()};
    const std::uint64_t capacity =
        workload_.profile.memories[banks_.slow].capacity().value_or(UINT64_MAX);
    return {plan_.totals.arena_bytes, std::min(capacity, options_.budget.value_or(capacity))};
  }

  const Plan& plan_;
  Workload workload_;
  const Target& target_;
  const PlanOptions& options_;
  Banks banks_;
  std::optional<std::uint64_t> gap_;
  std::shared_ptr<const Lowering> start_;
  Placed best_;
  Work best_work_;
  bool has_other_cascades_ = false;
};

}  // namespace

std::optional<Plan> plan_with_copies(const Plan& plan, const Target& target,
                                     const PlanOptions& options) {
  const Workload& workload = plan.workload;
  const Profile& profile = workload.profile;
  const bool has_slow_flash = profile.memories.size() > 1 && profile.flash.wait_states != 0;
  if ((plan.totals.memory_cost == 0 && !has_slow_flash && !profile.copies.storage) ||
      !workload.runtime.tiles || !workload.pinned.empty() || options.strategy != Strategy::search ||
      plan.shortfall_bytes != 0 || plan.timeline.steps.size() > kMostStepsToCopy) {
    return {};
  }
  return CopyPlanner(plan, target, options).plan();
}

Plan without_copies_from_flash(Plan plan) {
  if (plan.schedule.fetches.empty() || plan.workload.profile.copies.storage) return plan;
  Schedule schedule = plan.schedule;
  schedule.fetches.clear();
  const Gaps gaps(plan.workload, {std::make_shared<const Lowering>(plan), plan.placement}, {});
  Plan other = verified_successor(plan, plan.workload, gaps.with(std::move(schedule)));
  other.trade_off = std::move(plan.trade_off);
  other.footprint = plan.footprint;
  hold_to(plan.budgets, other);
  return other;
}

}  // namespace toolkit
