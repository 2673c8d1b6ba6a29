#include "core/driver/steering.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/base/error.hpp"
#include "core/driver/kernel_upgrades.hpp"
#include "core/driver/planned_footprint.hpp"
#include "core/report/estimates.hpp"
#include "core/report/summary.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/search/planner.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kMostStepsToMix = 2000;

/// Throws a UsageError if there is a budget for time, and the plan's time is unknown.
void check_can_be_timed(const Plan& plan, const Budgets& budgets) {
  if (!budgets.latency && !budgets.gap) return;
  const char* const flag = budgets.latency ? "--latency-budget" : "--max-gap";
  const Profile& profile = plan.workload.profile;
  if (!profile.clock) {
    throw UsageError(flag, " needs a clock, and ", printable(profile.name), " has none; write a ",
                     R"(profile such as {"extends": ")", printable(profile.name),
                     R"(", "clock": "120MHz"})");
  }
  if (!plan.totals.is_timed)
    throw UsageError(flag, " needs an estimate of time, but ", why_untimed(plan));
}

bool has_room(const Plan& plan) {
  return plan.shortfall_bytes == 0 && plan.overruns.flash_bytes == 0;
}

bool is_late(const Plan& plan) {
  return plan.overruns.cycles != 0 || plan.overruns.gap_cycles != 0;
}

/// Then less code may be enough, where the constants stay as they are.
bool misses_flash_by_code(const Plan& plan) {
  return plan.overruns.flash_bytes != 0 && plan.shortfall_bytes == 0 &&
         plan.overruns.flash_bytes < plan.footprint.code_bytes.value_or(0);
}

/// Kernels that have changed since the workload was made may need a setup, or no longer.
Workload refitted(Workload workload, const Target& device) {
  if (workload.runtime.takes_any_graph) runtime_of(workload).fit(workload, device);
  return workload;
}

/// Returns by how much a judged plan misses its limits, the gravest first.
auto misses_of(const Plan& plan) {
  const bool cannot_tell = (plan.budgets.latency || plan.budgets.gap) && !plan.totals.is_timed;
  std::int64_t streams = std::ssize(statements_of_kind<Write>(plan.program.main().body));
  for (const Cascade& cascade : plan.schedule.cascades) streams += std::ssize(cascade.streams);
  return std::tuple(-streams, cannot_tell, plan.shortfall_bytes, plan.overruns.flash_bytes,
                    plan.overruns.gap_cycles, plan.overruns.cycles);
}

/// Returns whether a plan with earlier variants should take the place of one with later ones.
/// Without cycles for both, it believes the plugin that they are faster.
bool is_worth_taking(const Plan& earlier, const Plan& later) {
  const bool is_timed = earlier.totals.is_timed && later.totals.is_timed;
  const auto rank = [&](const Plan& plan) {
    return std::tuple(misses_of(plan),
                      plan.workload.profile.goal == Goal::size ? plan.totals.ram_bytes : 0,
                      is_timed ? plan.totals.cost : 0);
  };
  return rank(earlier) <= rank(later);
}

/// Starts from the leanest variant of each operator, and keeps the faster ones that do no harm.
class VariantSearch {
 public:
  using Planner = std::function<Plan(Workload workload)>;

  VariantSearch(const Workload& workload, const Variants& variants, Effort& effort, Planner plan)
      : workload_(workload), variants_(variants), effort_(effort), plan_(std::move(plan)) {
    for (const auto& [op, kernels] : variants) places_ = std::max(places_, kernels.size() - 1);
  }

  Plan best() {
    std::optional<Plan> fastest = plan_with(every_variant_at(0, variants_));
    const bool wants_speed = workload_.profile.goal == Goal::speed;
    if (fastest && wants_speed && fastest->fits() && !fastest->trades_time_for_ram() &&
        !workload_.rules.streams()) {
      return *std::move(fastest);
    }
    taken_ = every_variant_at(kLeanest, variants_);
    std::optional<Plan> leanest = fastest ? plan_with({}) : plan_(upgraded(workload_, taken_));
    if (!leanest) return *std::move(fastest);
    best_ = *std::move(leanest);
    const auto takes_fastest = [&] { return fastest && is_worth_taking(*fastest, best_); };
    if (takes_fastest() && (wants_speed || best_.fits())) return *std::move(fastest);

    trials_ = std::clamp(kStepsToTry / best_.timeline.steps.size(), kFewestTrials, kMostTrials);
    // Those that seem to need no room are tried together and first, since trials may run out.
    for (std::size_t place = 0; place < places_; ++place) {
      std::vector<Upgrade> upgrades = find_upgrades(best_, variants_, place);
      std::erase_if(upgrades, [](const Upgrade& one) { return one.ram_bytes != 0; });
      try_together(upgrades);
    }
    // A plan that is late pays for time with RAM, in the smallest steps first.
    for (std::size_t place = places_; place-- > 0 && is_late(best_);) {
      for (const Upgrade& one : find_upgrades(best_, variants_, place)) {
        if (is_late(best_)) try_together({&one, 1});
      }
    }
    // Other cascades or another packing may make room for the rest.
    for (std::size_t place = 0; place < places_; ++place) {
      for (const Upgrade& one : find_upgrades(best_, variants_, place)) try_together({&one, 1});
    }
    return takes_fastest() ? *std::move(fastest) : std::move(best_);
  }

 private:
  static constexpr std::size_t kStepsToTry = 3000;
  static constexpr std::size_t kFewestTrials = 4;
  static constexpr std::size_t kMostTrials = 64;

  /// Returns whether its least scratch alone takes more RAM than a plan worth taking has.
  bool is_hopeless(const KernelChoice& kernel) const {
    const bool may_grow = workload_.profile.goal == Goal::speed || !best_.fits();
    const std::uint64_t limit = may_grow ? ram_limit(best_).value_or(UINT64_MAX) : 0;
    return !workload_.rules.external_scratch &&
           kernel.scratch_bytes(1) > std::max(best_.totals.ram_bytes, limit);
  }

  std::optional<Plan> plan_with(std::span<const Upgrade> upgrades) const {
    try {
      return plan_(upgraded(upgraded(workload_, taken_), upgrades));
    } catch (const TargetError&) {  // No memory suits both it and its neighbour.
      return {};
    }
  }

  /// If they do harm together, it tries each half.
  void try_together(std::span<const Upgrade> upgrades) {
    if (upgrades.empty() || trials_ == 0 || !effort_.spend(kPlanningWork)) return;
    const Upgrade& first = upgrades.front();
    if (upgrades.size() == 1 &&
        (is_hopeless(first.kernel) || !tried_.emplace(first.op, first.kernel.variant).second)) {
      return;
    }
    --trials_;
    if (std::optional<Plan> plan = plan_with(upgrades); plan && is_worth_taking(*plan, best_)) {
      best_ = *std::move(plan);
      taken_.insert(taken_.end(), upgrades.begin(), upgrades.end());
    } else if (upgrades.size() > 1) {
      try_together(upgrades.first(upgrades.size() / 2));
      try_together(upgrades.subspan(upgrades.size() / 2));
    }
  }

  const Workload& workload_;
  const Variants& variants_;
  Effort& effort_;  // It ends the trials at a time limit, or when the user interrupts.
  Planner plan_;
  std::size_t places_ = 0;      // The longest list has so many before its last.
  std::vector<Upgrade> taken_;  // They give `best_` its kernels; a later one overrides.
  Plan best_;
  std::size_t trials_ = 0;
  std::set<std::pair<OperatorRef, std::uint32_t>> tried_;  // These variants were tried alone.
};

class Steering {
 public:
  Steering(const ModelFile& model, const Target& device, const PlanOptions& options,
           const ModelPlanner& plan_with)
      : model_(model),
        device_(device),
        options_(options),
        plan_with_(plan_with),
        goal_(device.profile().goal),
        best_(plan_with(device, goal_)) {}

  Plan best() {
    check_can_be_timed(best_, options_.budgets);
    if (!runtime_of(best_.workload).file_format) {
      if (goal_ == Goal::speed) save_room();
      if (goal_ == Goal::size) save_time();
      if (misses_flash_by_code(best_)) save_code();
    }
    best_.workload.profile.goal = goal_;
    return std::move(best_);
  }

 private:
  /// The kernels of size may fit where those of speed do not, or with fewer cascades.
  void save_room() {
    const Target small = device_.with_kernels_for(Goal::size);
    const bool fitted = has_room(best_);
    if (fitted && !(best_.trades_time_for_ram() && has_other_kernels(best_.workload, small)))
      return;
    const Plan plan = plan_with_(small, Goal::speed);
    consider(plan);
    if (has_room(plan)) upgrade(plan, !fitted);
    if (misses_flash_by_code(best_)) consider(plan_with_(small, Goal::size));
  }

  /// The kernels of speed may be in time where those of size are not, or with more cascades.
  void save_time() {
    const Target fast = device_.with_kernels_for(Goal::speed);
    const bool is_pressed =
        options_.budgets.latency && !best_.trade_off.empty() && !best_.trade_off.back().chosen;
    if (!(is_late(best_) || is_pressed) || !has_other_kernels(best_.workload, fast)) return;
    const Plan plan = best_;
    if (has_room(plan)) upgrade(plan, true);
    consider(plan_with_(fast, Goal::size));
  }

  /// Cascades take code, so a plan with more RAM may take less flash.
  void save_code() {
    const Plan tiled = best_;
    for (const TradeOff& point : tiled.trade_off | std::views::reverse) {
      if (point.ram_bytes <= tiled.totals.ram_bytes || best_.fits()) continue;
      Workload workload = tiled.workload;
      workload.profile.goal = Goal::speed;
      PlanOptions within = options_;
      within.budget = std::min(point.ram_bytes, options_.budget.value_or(point.ram_bytes));
      Plan plan = make_plan(std::move(workload), within);
      plan.budget = options_.budget;
      plan.shortfall_bytes = shortfall_of(plan.workload, plan.totals, plan.budget);
      consider(judged(std::move(plan), model_, device_, options_.budgets));
    }
  }

  /// Gives speed's kernels to those operators of a plan that gain most for their room. It tries the
  /// ones that seem to need none, and then may bisect for the most that fit.
  void upgrade(const Plan& small, bool bisects) {
    if (small.timeline.steps.size() > kMostStepsToMix) return;
    const std::vector<Upgrade> upgrades = find_upgrades(small, device_);
    const auto has_room_for = [&](std::size_t count) {
      Workload workload = upgraded(small.workload, std::span(upgrades).first(count));
      const Plan plan = judged(make_plan(refitted(std::move(workload), device_), options_), model_,
                               device_, options_.budgets);
      consider(plan);
      return has_room(plan);
    };
    std::size_t fitting = 0;
    std::size_t failing = upgrades.size() + 1;
    auto next = static_cast<std::size_t>(std::ranges::count(upgrades, 0U, &Upgrade::ram_bytes));
    if (next == 0 && bisects) next = failing / 2;
    while (next > fitting) {
      (has_room_for(next) ? fitting : failing) = next;
      next = bisects ? (fitting + failing) / 2 : 0;
    }
  }

  void consider(const Plan& plan) {
    if (is_better(plan, best_, goal_)) best_ = plan;
  }

  const ModelFile& model_;
  const Target& device_;
  const PlanOptions& options_;
  const ModelPlanner& plan_with_;
  Goal goal_;
  Plan best_;
};

}  // namespace

Plan judged(Plan plan, const ModelFile& model, const Target& target, const Budgets& budgets) {
  if (allowance_of(budgets, target.profile()).flash_bytes)
    plan.footprint = planned_footprint(model, plan, target);
  hold_to(budgets, plan);
  return plan;
}

bool is_better(const Plan& plan, const Plan& than, Goal goal) {
  const auto rank = [&](const Plan& one) {
    const Totals& totals = one.totals;
    return std::tuple(misses_of(one), goal == Goal::size ? totals.ram_bytes : totals.cost,
                      goal == Goal::size ? totals.cost : totals.ram_bytes);
  };
  return rank(plan) < rank(than);
}

Workload with_leanest_kernels(Workload workload, const Target& device, CostBook& costs) {
  costs.add_costs(workload, device);
  const Variants variants = find_variants(workload, device, &costs);
  return refitted(upgraded(std::move(workload), every_variant_at(kLeanest, variants)), device);
}

PlanOptions for_trials(PlanOptions options) {
  constexpr double kShare = 1.0 / 16;
  if (options.seconds) *options.seconds *= kShare;
  return options;
}

Plan plan_with_best_kernels(Workload workload, const PlanOptions& options, const ModelFile& model,
                            const Target& device, CostBook& costs) {
  const Variants variants = find_variants(workload, device, &costs);
  if (variants.empty()) return make_plan(refitted(std::move(workload), device), options);
  const PlanOptions brief = for_trials(options);
  PlanOptions thorough = options;
  if (options.seconds) thorough.seconds = *options.seconds / 2;
  Effort effort = options.seconds ? Effort::of_seconds(*options.seconds / 2, options.heartbeat)
                                  : Effort::of_work(UINT64_MAX, options.heartbeat);
  const auto judge = [&](Plan plan) {
    return judged(std::move(plan), model, device, options.budgets);
  };
  // Flash takes long to count, so the trials leave it out unless it turns out to be short.
  Plan best = judge(VariantSearch(workload, variants, effort, [&](Workload trial) {
                      Plan plan = make_plan(refitted(std::move(trial), device), brief);
                      hold_to(options.budgets, plan);
                      return plan;
                    }).best());
  if (best.overruns.flash_bytes != 0) {
    best = VariantSearch(workload, variants, effort, [&](Workload trial) {
             return judge(make_plan(refitted(std::move(trial), device), brief));
           }).best();
  }
  if (options.seconds) {
    Plan again = judge(make_plan(best.workload, thorough));
    if (is_worth_taking(again, best)) best = std::move(again);
  }
  return best;
}

Plan steer(const ModelFile& model, const Target& device, const PlanOptions& options,
           const ModelPlanner& plan_with) {
  return Steering(model, device, options, plan_with).best();
}

}  // namespace toolkit
