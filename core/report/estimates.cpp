#include "core/report/estimates.hpp"

#include <algorithm>
#include <iomanip>

#include "core/base/text.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/target/core_timing.hpp"

namespace toolkit {
namespace {

std::string gap_place(const Plan& plan) {
  if (plan.timeline.steps.empty()) return "";
  return " at " + describe(plan.workload.graph, plan.timeline.steps[plan.totals.longest_gap.step]);
}

/// Says so if a budget gave some steps the kernels of the other goal.
std::optional<std::string> other_kernels_note(const Plan& plan) {
  const Goal goal = plan.workload.profile.goal;
  const auto count = std::ranges::count_if(plan.timeline.steps, [&](OperatorRef step) {
    return plan.workload.kernel(step).goal != goal;
  });
  if (count == 0) return {};
  return cat("The kernels of --optimize ", name_of(goal == Goal::size ? Goal::speed : Goal::size),
             " run ", counted(count, "step"), ", for the sake of the limits.");
}

void add_recomputation_notes(const Plan& plan, std::vector<std::string>& notes) {
  const std::uint64_t recomputed = recomputed_macs(plan);
  const std::uint64_t own = plan.totals.macs - recomputed;
  if (recomputed != 0) {
    notes.push_back(cat("To save RAM, it recomputes ", counted(recomputed, "multiply-accumulate"),
                        ": ", percent_text(recomputed, own), " on top of the model's ",
                        grouped(own), "."));
  }
  if (const std::uint64_t repeats = kernel_repeats(plan)) {
    notes.push_back(cat("To save RAM, its kernels repeat ", counted(repeats, "multiply-accumulate"),
                        " (", percent_text(repeats, own),
                        "), which --max-recompute does not limit."));
  }
}

}  // namespace

std::string milliseconds_text(double milliseconds) {
  int decimals = 0;
  for (const double limit : {100.0, 10.0, 1.0, 0.1, 0.01, 0.001})
    decimals += milliseconds < limit ? 1 : 0;
  return cat(std::fixed, std::setprecision(decimals), milliseconds);
}

std::string percent_text(std::uint64_t part, std::uint64_t whole) {
  const double percent =
      100 * static_cast<double>(part) / std::max(static_cast<double>(whole), 1.0);
  if (part != 0 && percent < 0.05) return "under 0.1%";
  return cat(std::fixed, std::setprecision(1), percent, "%");
}

std::string time_text(std::uint64_t cycles, const Profile& profile) {
  const std::optional<double> milliseconds = milliseconds_of(cycles, profile);
  return counted(cycles, "cycle") +
         (milliseconds ? cat(" (", milliseconds_text(*milliseconds), " ms)") : "");
}

std::string flash_note(const Footprint& footprint) {
  if (!footprint.code_bytes) return "constants alone; the code is unknown";
  return cat(grouped(footprint.constant_bytes), " of constants, and code estimated at ",
             grouped(*footprint.code_bytes));
}

std::vector<Row> footprint_rows(const Plan& plan) {
  const Footprint& footprint = plan.footprint;
  const std::string note = runtime_of(plan.workload).file_format
                               ? "the planned model; the runtime's code is unknown"
                               : flash_note(footprint);
  std::vector<Row> rows{{"flash", grouped(footprint.flash_bytes()), note}};
  if (footprint.stack_bytes)
    rows.push_back({"stack", grouped(*footprint.stack_bytes), "at most, when compiled with -O2"});
  return rows;
}

std::string why_untimed(const Plan& plan) {
  const Workload& workload = plan.workload;
  if (runtime_of(workload).file_format)
    return cat("the kernels of ", workload.runtime.name, " have no costs");
  const auto untimed = std::ranges::find(plan.totals.steps, false, &StepWork::is_timed);
  if (!workload.has_costs && !workload.profile.core.empty())
    return cat("the plugins give no costs for the core ", in_quotes(workload.profile.core));
  if (!workload.has_costs || untimed == plan.totals.steps.end())
    return cat("the plugins of ", printable(workload.profile.name), " give no costs");
  const OperatorRef op = plan.timeline.steps[untimed - plan.totals.steps.begin()];
  const KernelChoice& kernel = workload.kernel(op);
  if (!kernel.supported()) return cat(describe(workload.graph, op), " has no kernel");
  if (kernel.calls_function)
    return cat(describe(workload.graph, op), " calls your function ", kernel.kernel);
  return cat(in_quotes(kernel.plugin), " gives no cost for ", describe(workload.graph, op));
}

std::vector<std::string> time_notes(const Plan& plan) {
  const Profile& profile = plan.workload.profile;
  const std::optional<TimedCore> core = timed_core(profile);
  std::vector<std::string> notes;
  if (plan.totals.is_timed) {
    notes.push_back(cat("The time is estimated by the timings of ",
                        core ? name_of(*core) : "its plugins", "."));
    notes.push_back(cat("The longest gap between kernel calls is ",
                        time_text(plan.totals.longest_gap.cost, profile), ",", gap_place(plan),
                        "."));
    if (plan.totals.guesses_turns)
      notes.emplace_back("A WHILE whose turns depend on the data counts as one turn.");
  }
  if (const auto note = other_kernels_note(plan)) notes.push_back(*note);
  add_recomputation_notes(plan, notes);
  return notes;
}

std::vector<std::string> overrun_clauses(const Plan& plan) {
  const Profile& profile = plan.workload.profile;
  const Allowance allowed = allowance_of(plan.budgets, profile);
  std::vector<std::string> clauses;
  if (plan.overruns.flash_bytes != 0) {
    const std::uint64_t bytes = plan.footprint.flash_bytes();
    const std::uint64_t limit = allowed.flash_bytes.value_or(0);
    clauses.push_back(cat("needs ", counted(bytes, "byte"), " of flash and has ", grouped(limit),
                          ": ", grouped(bytes - limit), " short"));
  }
  if (plan.overruns.cycles != 0) {
    clauses.push_back(cat("takes an estimated ", time_text(plan.totals.cost, profile),
                          plan.workload.hop ? " for a hop" : "", "; the limit is ",
                          time_text(allowed.cycles.value_or(0), profile)));
  }
  if (plan.overruns.gap_cycles != 0) {
    clauses.push_back(cat("has an estimated gap of ",
                          time_text(plan.totals.longest_gap.cost, profile), gap_place(plan),
                          "; the limit is ", time_text(allowed.gap_cycles.value_or(0), profile)));
  }
  return clauses;
}

}  // namespace toolkit
