#include "core/advice/remedies.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/report/verdict.hpp"

namespace toolkit {
namespace {

using Effect = Remedy::Effect;

bool set(bool& flag, bool value) { return std::exchange(flag, value) != value; }

bool searches(const Request& request) { return request.options.strategy == Strategy::search; }

bool may_write_tiles(const Request& request) {
  return request.runtime.record_sizes != nullptr && searches(request);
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
  return request.runtime.takes_any_graph && rewrites(request) && searches(request) &&
         std::exchange(request.rules.max_recompute, factor) < factor;
}

constexpr std::string_view kEmitDuty =
    "Your firmware calls the C that 'toolkit emit' writes, in place of the interpreter.";
constexpr std::string_view kTileDuty =
    "The model gains operators that cut and join tiles; --header lists them for the resolver.";

constexpr Remedy kRemedies[] = {
    {"without --strategy", "strategy", Effect::any, "",
     [](Request& r) {
       return std::exchange(r.options.strategy, Strategy::search) != Strategy::search;
     }},
    {"without --no-rewrite", "rewrite", Effect::any, "",
     [](Request& r) { return r.runtime.takes_any_graph && std::exchange(r.rewrite, {}) == false; }},
    {"--rewrite", "rewrite", Effect::any, "",
     [](Request& r) { return !r.runtime.takes_any_graph && !std::exchange(r.rewrite, true); }},
    {"--optimize size", "goal", Effect::any, "",
     [](Request& r) { return std::exchange(r.profile.goal, Goal::size) != Goal::size; }},
    {"--optimize speed", "goal", Effect::less_time, "",
     [](Request& r) { return std::exchange(r.profile.goal, Goal::speed) != Goal::speed; }},
    {"without --max-gap", "gap", Effect::less_ram,
     "Your hook may then wait longer between two calls.",
     [](Request& r) { return std::exchange(r.options.budgets.gap, {}).has_value(); }},
    {"--overlap", "overlap", Effect::less_ram,
     "TFLM must be built with the kernels that the profile names.",
     [](Request& r) {
       return r.runtime.shares && !r.runtime.overlaps_by_default && set(r.rules.overlap, true);
     }},
    {"without --keep-inputs", "keep", Effect::less_ram,
     "A run overwrites its inputs, so your code fills them before each one.",
     [](Request& r) { return set(r.rules.keep_inputs, false); }},
    {"without --constants-in-arena", "constants", Effect::less_ram,
     "Kernels read the weights in flash.",
     [](Request& r) { return set(r.rules.constants_in_arena, false); }},
    {"--runtime native", "runtime", Effect::any, kEmitDuty,
     [](Request& r) { return !r.rules.writes_tiles && !std::exchange(r.runtime, kNative).tiles; }},
    {"--runtime native, without --tile", "runtime", Effect::any, kEmitDuty,
     [](Request& r) {
       r.runtime = kNative;
       return set(r.rules.writes_tiles, false);
     }},
    {"--tile", "tile", Effect::less_ram, kTileDuty,
     [](Request& r) { return may_write_tiles(r) && set(r.rules.writes_tiles, true); }},
    {"--tile --max-recompute 1.25", "tile", Effect::less_ram, kTileDuty, allow_overlapping_tiles},
    {"--tile --max-recompute 1.25 --overlap", "tile", Effect::less_ram,
     "The model gains operators, and TFLM must be built with the kernels that the profile names.",
     [](Request& r) { return allow_overlapping_tiles(r) && set(r.rules.overlap, true); }},
    {"--io-layout nhwc", "layout", Effect::other_edges,
     "Your code gives and takes images with the channels last: height, width, channels.",
     [](Request& r) { return rewrites(r) && set(r.rules.channels_last_edges, true); }},
    {"--io-type int8", "type", Effect::other_edges,
     "Your code gives and takes int8 values, with the scales that the summary then lists.",
     [](Request& r) { return rewrites(r) && set(r.rules.int8_edges, true); }},
    {"--stream-output", "output", Effect::less_ram,
     "Your code takes the output row by row, in a function that the run calls.",
     [](Request& r) { return r.runtime.tiles && set(r.rules.stream_output, true); }},
    {"--stream-input", "input", Effect::less_ram,
     "Your code supplies the input row by row, in a function that the run calls.",
     [](Request& r) { return may_move_inputs(r) && set(r.rules.stream_input, true); }},
    {"--max-recompute 1.25", "recompute", Effect::recomputation, "",
     [](Request& r) { return allow_recomputation(r, 1.25); }},
    {"--max-recompute 2", "recompute", Effect::recomputation, "",
     [](Request& r) { return allow_recomputation(r, 2); }},
    {"--external-inputs", "input", Effect::less_ram,
     "Your code holds the inputs in memory of its own, which this figure leaves out.",
     [](Request& r) { return may_move_inputs(r) && set(r.rules.external_inputs, true); }},
};

/// Recomputation takes long to try, and shrinks no input or output.
bool has_edge_over_limit(const Plan& plan) {
  const std::uint64_t limit = ram_limit(plan).value_or(UINT64_MAX);
  return std::ranges::any_of(plan.program.planned(), [&](const Buffer& buffer) {
    return (buffer.role == Role::input || buffer.role == Role::output) && buffer.size > limit;
  });
}

}  // namespace

bool Remedy::may_help(const Plan& missed) const {
  if (effect == Effect::any || effect == Effect::other_edges) return true;
  if (effect == Effect::less_time) return missed.overruns.any();
  if (effect == Effect::recomputation && has_edge_over_limit(missed)) return false;
  // Less RAM may also mean fewer cascades, and so less time.
  return missed.shortfall_bytes != 0 ||
         (missed.overruns.cycles != 0 && missed.trades_time_for_ram());
}

bool Remedy::is_milder_form_of(const Remedy& other) const {
  return this < &other && topic == other.topic &&
         other.flags.starts_with(flags.substr(0, flags.find(' ')));
}

std::span<const Remedy> all_remedies() { return kRemedies; }

std::string flags_of(const Remedies& remedies) {
  std::vector<std::string> added;
  std::vector<std::string> parts;
  for (const Remedy* remedy : remedies) {
    const std::size_t removal = remedy->flags.find("without ");
    if (removal != 0) added.emplace_back(remedy->flags.substr(0, remedy->flags.find(',')));
    if (removal != std::string_view::npos) parts.emplace_back(remedy->flags.substr(removal));
  }
  if (!added.empty()) parts.insert(parts.begin(), join(added, " "));
  return join(parts, ", ");
}

}  // namespace toolkit
