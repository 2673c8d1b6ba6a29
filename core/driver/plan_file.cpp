#include "core/driver/plan_file.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/report/estimates.hpp"
#include "core/report/summary.hpp"

namespace toolkit {
namespace {

/// `apply` returns false where the change does not apply.
struct Remedy {
  const char* flags;
  bool (*apply)(Request& request);
  bool saves_only_ram = true;
  bool recomputes = false;
};

/// Less RAM may also mean fewer cascades, and so less time.
bool helps(const Remedy& remedy, const Plan& plan) {
  return !remedy.saves_only_ram || plan.shortfall_bytes != 0 ||
         (plan.overruns.cycles != 0 && plan.trades_time_for_ram());
}

/// Recomputation takes long to try, and shrinks no input or output.
bool is_hopeless(const Remedy& remedy, const Plan& plan) {
  const std::uint64_t limit = ram_limit(plan).value_or(UINT64_MAX);
  return remedy.recomputes &&
         std::ranges::any_of(plan.program.planned(), [&](const Buffer& buffer) {
           return (buffer.role == Role::input || buffer.role == Role::output) &&
                  buffer.size > limit;
         });
}

bool set(bool& flag, bool value) { return std::exchange(flag, value) != value; }

bool may_write_tiles(const Request& request) {
  return request.runtime.record_sizes != nullptr && request.options.strategy == Strategy::search;
}

bool allow_overlapping_tiles(Request& request) {
  constexpr double kFactor = 1.25;
  request.rules.writes_tiles = true;
  return may_write_tiles(request) && std::exchange(request.rules.max_recompute, kFactor) < kFactor;
}

bool may_move_inputs(const Request& request) {
  const Rules& rules = request.rules;
  return request.runtime.tiles && !rules.keep_inputs && !rules.stream_input &&
         !rules.external_inputs;
}

bool allow_recomputation(Request& request, double factor) {
  return request.runtime.takes_any_graph && request.rewrite != false &&
         request.options.strategy == Strategy::search &&
         std::exchange(request.rules.max_recompute, factor) < factor;
}

// The mildest is first, since they are combined in this order.
constexpr Remedy kRemedies[] = {
    {"no --strategy",
     [](Request& r) {
       return std::exchange(r.options.strategy, Strategy::search) != Strategy::search;
     },
     false},
    {"no --no-rewrite",
     [](Request& r) { return r.rewrite == false && std::exchange(r.rewrite, {}).has_value(); },
     false},
    {"--optimize size",
     [](Request& r) { return std::exchange(r.profile.goal, Goal::size) != Goal::size; }},
    {"no --max-gap",
     [](Request& r) { return std::exchange(r.options.budgets.gap, {}).has_value(); }},
    {"--overlap",
     [](Request& r) {
       return r.runtime.shares && !r.runtime.overlaps_by_default && set(r.rules.overlap, true);
     }},
    {"no --keep-inputs", [](Request& r) { return set(r.rules.keep_inputs, false); }},
    {"no --constants-in-arena", [](Request& r) { return set(r.rules.constants_in_arena, false); }},
    {"--runtime native",
     [](Request& r) { return !r.rules.writes_tiles && !std::exchange(r.runtime, kNative).tiles; },
     false},
    {"--runtime native, no --tile",
     [](Request& r) {
       r.runtime = kNative;
       return set(r.rules.writes_tiles, false);
     },
     false},
    {"--tile", [](Request& r) { return may_write_tiles(r) && set(r.rules.writes_tiles, true); }},
    {"--tile --max-recompute 1.25", allow_overlapping_tiles},
    {"--tile --max-recompute 1.25 --overlap",
     [](Request& r) { return allow_overlapping_tiles(r) && set(r.rules.overlap, true); }},
    {"--io-layout nhwc",
     [](Request& r) {
       return r.runtime.takes_any_graph && r.rewrite != false &&
              r.options.strategy == Strategy::search && set(r.rules.channels_last_edges, true);
     },
     false},
    {"--io-type int8",
     [](Request& r) {
       return r.runtime.takes_any_graph && r.rewrite != false &&
              r.options.strategy == Strategy::search && set(r.rules.int8_edges, true);
     },
     false},
    {"--stream-output",
     [](Request& r) { return r.runtime.tiles && set(r.rules.stream_output, true); }},
    {"--stream-input",
     [](Request& r) { return may_move_inputs(r) && set(r.rules.stream_input, true); }},
    {"--max-recompute 1.25", [](Request& r) { return allow_recomputation(r, 1.25); }, true, true},
    {"--max-recompute 2", [](Request& r) { return allow_recomputation(r, 2); }, true, true},
    {"--external-inputs",
     [](Request& r) { return may_move_inputs(r) && set(r.rules.external_inputs, true); }},
};

/// A flag may be tried with several values, the mildest first.
bool is_same_flag(std::string_view one, std::string_view other) {
  return one.starts_with("--") && one.substr(0, one.find(' ')) == other.substr(0, other.find(' '));
}

std::optional<Plan> try_plan(const ModelFile& model, const Request& request) {
  try {
    return plan_request(model, request);
  } catch (const TargetError&) {
    return {};
  } catch (const InputError&) {  // The model may not be rewritten.
    return {};
  } catch (const UsageError&) {  // Its time may be unknown.
    return {};
  }
}

/// Gives the figures that `missed` is too high in, as `plan` has them.
std::string figures_like(const Plan& plan, const Plan& missed) {
  const Profile& profile = plan.workload.profile;
  const Overruns& over = missed.overruns;
  std::vector<std::string> figures;
  if (missed.shortfall_bytes != 0)
    figures.push_back(counted(plan.totals.ram_bytes, "byte") + (over.any() ? " of RAM" : ""));
  if (over.flash_bytes != 0)
    figures.push_back(counted(plan.footprint.flash_bytes(), "byte") + " of flash");
  if (over.cycles != 0) figures.push_back(time_text(plan.totals.cost, profile));
  if (over.gap_cycles != 0)
    figures.push_back("a gap of " + time_text(plan.totals.longest_gap.cost, profile));
  return join(figures, " and ");
}

/// Returns the budgets that the plan would meet, unless the profile itself is too small for it.
std::vector<std::string> budgets_met_by(const Plan& plan) {
  const Profile& profile = plan.workload.profile;
  const std::uint64_t flash_bytes = plan.footprint.flash_bytes();
  if (plan.shortfall_bytes != 0 || excess(flash_bytes, profile.flash.capacity()) != 0) return {};
  const auto duration = [&](std::uint64_t cycles) {
    const double microseconds = std::ceil(1000 * milliseconds_of(cycles, profile).value_or(0));
    return cat(static_cast<std::uint64_t>(microseconds), "us");
  };
  std::vector<std::string> flags;
  if (plan.overruns.flash_bytes != 0) flags.push_back(cat("--flash-budget ", flash_bytes));
  if (plan.overruns.cycles != 0) flags.push_back("--latency-budget " + duration(plan.totals.cost));
  if (plan.overruns.gap_cycles != 0)
    flags.push_back("--max-gap " + duration(plan.totals.longest_gap.cost));
  return flags;
}

/// A RAM budget that the plan meets may be what makes it too slow.
std::optional<Row> larger_ram_budget(const ModelFile& model, Request request, const Plan& plan) {
  if (plan.shortfall_bytes != 0 || !std::exchange(request.options.budget, {})) return {};
  request.profile.goal = Goal::size;
  const std::optional<Plan> other = try_plan(model, request);
  if (!other || !other->fits()) return {};
  return Row{cat("--budget ", other->totals.ram_bytes), figures_like(*other, plan)};
}

bool misses_by_less(const Plan& plan, const Plan& than) {
  const auto misses = [&](const Plan& one) {
    return std::tuple(than.shortfall_bytes != 0 ? one.totals.ram_bytes : one.shortfall_bytes,
                      one.overruns.flash_bytes, one.overruns.gap_cycles, one.overruns.cycles);
  };
  return misses(plan) < misses(than);
}

std::string advice_to_fit(const ModelFile& model, const Request& request, const Plan& plan) {
  Request start = request;
  start.options.seconds.reset();
  std::vector<Row> fits;
  for (const Remedy& change : kRemedies) {
    if (is_hopeless(change, plan) || (!fits.empty() && is_same_flag(fits.back()[0], change.flags)))
      continue;
    Request changed = start;
    const auto other =
        helps(change, plan) && change.apply(changed) ? try_plan(model, changed) : std::nullopt;
    if (other && other->fits()) fits.push_back({change.flags, figures_like(*other, plan)});
  }
  if (const auto row = larger_ram_budget(model, start, plan)) fits.push_back(*row);
  if (const std::vector<std::string> flags = budgets_met_by(plan); !flags.empty())
    fits.push_back({join(flags, " "), figures_like(plan, plan)});
  if (!fits.empty()) return "It would fit with:\n" + format_table("lr", fits);

  std::vector<std::string> combined;
  Plan least = plan;
  for (const Remedy& change : kRemedies) {
    if (is_hopeless(change, least)) continue;
    Request changed = start;
    auto other =
        helps(change, plan) && change.apply(changed) ? try_plan(model, changed) : std::nullopt;
    if (!other || !misses_by_less(*other, least)) continue;
    start = changed;
    least = std::move(*other);
    if (!combined.empty() && is_same_flag(combined.back(), change.flags)) combined.pop_back();
    combined.emplace_back(change.flags);
    if (least.fits())
      return "It would fit with:\n" +
             format_table("lr", {{join(combined, ", "), figures_like(least, plan)}});
  }
  return cat("No flag makes it fit; the least is ", figures_like(least, plan),
             combined.empty() ? "" : ", with " + join(combined, ", "), ".\n");
}

}  // namespace

PlannedFile plan_with_advice(ModelFile model, const Request& request) {
  PlannedFile file{std::move(model)};
  file.plan = plan_request(file.model, request);
  if (request.options.heartbeat && !request.options.heartbeat()) {
    file.plan.workload.warnings.emplace_back("the search was interrupted; this is its best plan");
  } else if (!file.plan.fits()) {
    file.advice = advice_to_fit(file.model, request, file.plan);
  }
  return file;
}

}  // namespace toolkit
