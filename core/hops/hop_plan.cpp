#include "core/hops/hop_plan.hpp"

#include <set>
#include <stdexcept>

#include "core/graph/geometry.hpp"
#include "core/hops/hop_graph.hpp"
#include "core/hops/hop_notes.hpp"
#include "core/hops/states.hpp"
#include "core/hops/windows.hpp"
#include "core/numbering/hop_check.hpp"
#include "core/recompute/window_padding.hpp"

namespace toolkit::hops {
namespace {

constexpr std::size_t kMostDepths = 64;
constexpr int kMostHopPlans = 6;
constexpr std::size_t kMostStepsBack = 3;
constexpr std::size_t kMostCheaperHops = 3;

bool takes_explicit_padding(const Subgraph& subgraph, const Operator& op,
                            const RewriteSettings& settings) {
  if (op.code != OpCode::CONV_2D && op.code != OpCode::DEPTHWISE_CONV_2D) return false;
  const auto [rows, columns] = window_of(subgraph, op);
  Operator padded = op;
  padded.options.set("padding", kExplicitPadding);
  padded.options.set("padding_top", rows.padding);
  padded.options.set("padding_bottom", padding_after(rows));
  padded.options.set("padding_left", columns.padding);
  padded.options.set("padding_right", padding_after(columns));
  return settings.runner(subgraph, padded) == settings.runner(subgraph, op);
}

SlidingModel sliding_model(const Subgraph& subgraph, const Hop& hop, const HopPlanner& planner) {
  SlidingModel model{subgraph, timing_of(subgraph, hop)};
  for (std::size_t id = 0; id < subgraph.operators.size(); ++id) {
    const Operator& op = subgraph.operators[id];
    model.pads_explicitly.push_back(model.timing.maps[id] &&
                                    takes_explicit_padding(subgraph, op, planner.settings));
    // Sums of parts are finished as the reference does it.
    std::optional<Fold>& fold = model.timing.folds[id];
    if (fold && !fold->extreme && !planner.is_exact(subgraph, op)) fold.reset();
  }
  return model;
}

/// As in a plan's `macs`, the body of a loop counts once.
std::uint64_t macs_of_whole(const Graph& graph, SubgraphId entry) {
  std::uint64_t macs = 0;
  for (const SubgraphId id : reachable_subgraphs(graph, entry)) {
    for (const Operator& op : graph.subgraphs[id].operators)
      macs += count_macs(graph.subgraphs[id], op);
  }
  return macs;
}

bool has_room(const Plan& plan) {
  return plan.shortfall_bytes == 0 && plan.overruns.flash_bytes == 0;
}

/// A form is made again when it is planned, since each takes as much memory as the model.
struct Candidate {
  Keeping keeping;
  std::uint64_t work = 0;
  std::uint64_t state_bytes = 0;
};

class HopChooser {
 public:
  HopChooser(const Rewritten& whole, const Rules& rules, const HopPlanner& planner)
      : whole_(whole),
        planner_(planner),
        hop_(find_windows(whole.graph, planner.settings.entry, rules)),
        model_(sliding_model(whole.graph.subgraphs[planner.settings.entry], hop_, planner)) {}

  /// Tries ever less state, and passes over what would miss by as much again.
  Plan first_with_room(bool phases) const {
    const std::vector<Candidate> all = candidates(phases);
    const std::vector<std::int32_t> cheaper = cheaper_hops(phases, all.front().work);
    std::optional<Plan> best;
    auto next = all.begin();
    auto untried = next;
    for (int plans = 1;; ++plans) {
      Plan plan = plan_of(next->keeping, next != all.begin(), cheaper);
      if (has_room(plan)) return with_more_kept(std::move(plan), {untried, next}, cheaper);
      untried = next + 1;
      const std::uint64_t most_bytes = excess(next->state_bytes, plan.shortfall_bytes);
      if (!best || planner_.is_better(plan, *best)) best = std::move(plan);
      if (++next == all.end()) return *std::move(best);
      while (next + 1 != all.end() &&
             (next->state_bytes > most_bytes || plans + 1 == kMostHopPlans))
        ++next;
    }
  }

  bool has_phases() const {
    return std::ranges::any_of(form_of(model_, hop_, {}).series,
                               [](const Series& series) { return series.phases > 1; });
  }

 private:
  /// What was passed over may fit after all, if cascades give it a smaller arena.
  Plan with_more_kept(Plan fitting, std::span<const Candidate> passed_over,
                      const std::vector<std::int32_t>& cheaper) const {
    for (std::size_t back = 1; back <= std::min(passed_over.size(), kMostStepsBack); ++back) {
      Plan plan = plan_of(passed_over[passed_over.size() - back].keeping, true, cheaper);
      if (!has_room(plan)) break;
      fitting = std::move(plan);
    }
    return fitting;
  }

  Form settled(const Hop& hop, Keeping keeping) const {
    Form form = form_of(model_, hop, keeping);
    choose_states(model_, hop, form);
    return form;
  }

  /// Returns those that no other beats in both work and state, the least work first. The last
  /// keeps only the window, since state is not all of the RAM.
  std::vector<Candidate> candidates(bool phases) const {
    std::vector<Candidate> all;
    const auto add = [&](Keeping keeping) {
      const Form form = settled(hop_, keeping);
      all.push_back({keeping, form.work, form.state_bytes});
    };
    for (const bool keeps_phases : std::set{false, phases && has_phases()}) {
      const Form deepest = form_of(model_, hop_, {.phases = keeps_phases});
      std::vector<OperatorId> depths;
      for (OperatorId id = 0; id < std::ssize(deepest.folds); ++id) {
        const std::vector<TensorId>& outputs = model_.subgraph.operators[id].outputs;
        if (!deepest.folds[id].bounds.empty() ||
            (!outputs.empty() && deepest.series[outputs[0]].is_kept))
          depths.push_back(id);
      }
      add({.phases = keeps_phases});
      for (std::size_t i = 0; i < depths.size(); i += depths.size() / kMostDepths + 1)
        add({depths[i], keeps_phases});
    }
    std::ranges::stable_sort(
        all, {}, [](const Candidate& one) { return std::pair(one.work, one.state_bytes); });
    std::uint64_t least_bytes = UINT64_MAX;
    std::erase_if(all, [&](const Candidate& one) {
      return one.state_bytes >= std::exchange(least_bytes, std::min(least_bytes, one.state_bytes));
    });
    const Candidate leanest = all.back();
    add({0, false});
    if (all.back().work == leanest.work && all.back().state_bytes == leanest.state_bytes)
      all.pop_back();
    return all;
  }

  /// Tries the nearest multiples of each total stride that does not divide the hop. With a hop of
  /// one frame, a layer has as many phases as that stride.
  std::vector<std::int32_t> cheaper_hops(bool phases, std::uint64_t work) const {
    Hop other = hop_;
    other.frames = 1;
    std::set<std::int32_t> near;
    for (const Series& series : form_of(model_, other, {}).series) {
      const std::int32_t below = hop_.frames / series.phases * series.phases;
      if (below == hop_.frames) continue;
      if (below > 0) near.insert(below);
      if (series.phases <= hop_.window_frames - below) near.insert(below + series.phases);
    }
    std::vector<std::pair<std::uint64_t, std::int32_t>> cheaper;
    for (const std::int32_t frames : near) {
      other.frames = frames;
      if (const Form form = settled(other, {.phases = phases}); form.work < work)
        cheaper.emplace_back(form.work, frames);
    }
    std::ranges::sort(cheaper);
    std::set<std::int32_t> hops;
    for (std::size_t i = 0; i < std::min(cheaper.size(), kMostCheaperHops); ++i)
      hops.insert(cheaper[i].second);
    return {hops.begin(), hops.end()};
  }

  Plan plan_of(Keeping keeping, bool is_short_of_room,
               const std::vector<std::int32_t>& cheaper) const {
    const Form form = settled(hop_, keeping);
    Hop hop = hop_;
    hop.whole_macs = macs_of_whole(whole_.graph, planner_.settings.entry);
    hop.cheaper_hops = cheaper;
    describe_form(model_, form, is_short_of_room, hop);
    Rewritten rewritten = whole_;
    record_changes(rewritten, "tensors whose rows are kept between hops", [&](Graph& graph) {
      const std::vector<std::int32_t> axes = write_hop(graph, model_, form, planner_.settings);
      const Subgraph& written = graph.subgraphs[planner_.settings.entry];
      const std::string fault =
          hop_fault({model_.subgraph, model_.timing.axes}, {written, axes}, hop);
      if (!fault.empty()) throw std::logic_error("the hop failed verification: " + fault);
      remove_unused_tensors(graph);
      return std::max<std::size_t>(std::ranges::count_if(written.tensors, &Tensor::is_variable), 1);
    });
    return planner_.plan(rewritten, hop);
  }

  const Rewritten& whole_;
  const HopPlanner& planner_;
  Hop hop_;
  SlidingModel model_;
};

}  // namespace

Plan plan_hop(const Rewritten& whole, const Rules& rules, Goal goal, const HopPlanner& planner) {
  const HopChooser chooser(whole, rules, planner);
  Plan plan = chooser.first_with_room(goal == Goal::speed);
  // Forms with phases can displace the one of size, whose arena may be the only one that fits.
  if (goal == Goal::speed && !has_room(plan) && chooser.has_phases()) {
    Plan plain = chooser.first_with_room(false);
    if (planner.is_better(plain, plan)) return plain;
  }
  if (goal == Goal::speed || plan.overruns.cycles == 0 || !chooser.has_phases()) return plan;
  Plan faster = chooser.first_with_room(true);
  return planner.is_better(faster, plan) ? faster : plan;
}

}  // namespace toolkit::hops
