// This is the result of planning. One Plan feeds every output.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/lower/lower.hpp"
#include "core/plan/budgets.hpp"
#include "core/plan/groups.hpp"
#include "core/plan/totals.hpp"

namespace toolkit {

struct Bound {
  std::uint64_t bytes = 0;
  std::string scope;  // It holds for these plans.
};

/// This is one of the plans that tiling offers.
struct TradeOff {
  std::uint64_t ram_bytes = 0;
  std::uint64_t cost = 0;
  std::size_t cascades = 0;
  bool chosen = false;
};

/// This is one step's part of the flash. Constants that steps share count for the first of them,
/// and code that they share for none.
struct StepFlash {
  std::uint64_t constant_bytes = 0;
  std::uint64_t code_bytes = 0;

  std::uint64_t bytes() const { return constant_bytes + code_bytes; }
};

/// This is what a firmware takes beside its planned RAM.
struct Footprint {
  /// These are the emitted arrays, or the file that another runtime reads.
  std::uint64_t constant_bytes = 0;
  /// These two are bounds, and are known only if every kernel's plugin gives its costs.
  std::optional<std::uint64_t> code_bytes;
  std::optional<std::uint64_t> stack_bytes;
  std::uint64_t storage_bytes =
      0;  // The file of stored weights has so many, which are not in flash.
  std::map<OperatorRef, StepFlash> steps;  // Only the emitted C of a single model has them.

  std::uint64_t flash_bytes() const { return constant_bytes + code_bytes.value_or(0); }
};

/// These are the bytes and cycles by which a plan passes its Allowance.
struct Overruns {
  std::uint64_t flash_bytes = 0;
  std::uint64_t cycles = 0;
  std::uint64_t gap_cycles = 0;

  bool any() const { return flash_bytes != 0 || cycles != 0 || gap_cycles != 0; }
};

struct Plan : Lowering {
  Workload workload;
  Placement placement;
  Totals totals;
  std::vector<Group> groups;

  std::uint64_t baseline_bytes = 0;
  Bound bound;
  std::optional<std::uint64_t> budget;
  /// It is of RAM, against the budget or the memories, whichever is more.
  std::uint64_t shortfall_bytes = 0;
  Footprint footprint;  // The driver adds it, since it takes the plugins.
  Budgets budgets;
  Overruns overruns;
  std::vector<TradeOff> trade_off;  // The fastest is first. It is empty if tiling was not tried.

  bool optimal() const { return totals.arena_bytes == bound.bytes; }
  bool fits() const { return shortfall_bytes == 0 && !overruns.any(); }
  /// It tiles, or has buffers outside the cheapest memory, so a smaller need may save it time.
  bool trades_time_for_ram() const { return !schedule.cascades.empty() || totals.memory_cost != 0; }
};

/// Adds its totals, groups and shortfall, and leaves out what only a search knows.
Plan assemble_plan(Workload workload, Lowering lowering, Placement placement,
                   std::optional<std::uint64_t> budget = {});

/// Returns the last step that runs before the wait for this asynchronous one, which may be itself.
std::size_t last_step_before_wait(const Plan& plan, std::size_t step);

/// Returns how many of the plan's multiply-accumulates the model does not have.
std::uint64_t recomputed_macs(const Plan& plan);

/// Returns how many its kernels do beyond those of their operators, which `macs` leaves out.
std::uint64_t kernel_repeats(const Plan& plan);

/// Returns the part of each second that its hops take, if their rate and their time are known.
std::optional<double> share_of_core(const Plan& plan);

/// Sets the plan's budgets and overruns.
void hold_to(const Budgets& budgets, Plan& plan);

}  // namespace toolkit
