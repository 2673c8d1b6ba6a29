#include "core/tiles/tiled_plan.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/edit/editor.hpp"
#include "core/formats/write_model.hpp"
#include "core/recompute/forms.hpp"
#include "core/rewrite/rewrite.hpp"
#include "core/shapes/operator_rules.hpp"
#include "core/tiles/frontier.hpp"
#include "core/tiles/write_tiles.hpp"

namespace toolkit::tiles {
namespace {

/// A choice is an estimate until it is packed. So many are packed in each phase of the search.
constexpr int kMostTrials = 3;
constexpr double kShareOfTime = 0.1;
/// The search keeps hundreds of runs for each operator.
constexpr std::size_t kMostOperatorsToCut = 2000;

class TileTrials {
 public:
  TileTrials(const Plan& whole, const Target& target, const PlanOptions& options,
             const TilePlanning& planning)
      : whole_(whole),
        target_(target),
        options_(options),
        planning_(planning),
        layers_(layers_of(whole, target)) {
    if (options.seconds) options_.seconds = *options.seconds * kShareOfTime;
    Effort effort = options_.seconds ? Effort::of_seconds(*options_.seconds, options.heartbeat)
                                     : Effort::of_work(kPlanningWork, options.heartbeat);
    frontier_ = find_tile_frontier(layers_, spare_macs(),
                                   std::bind_front(&TileTrials::can_run, this), effort);
    is_tried_.resize(frontier_.size());
  }

  /// Returns nothing if no tiles do better than none.
  std::optional<Plan> best(bool is_frugal) {
    if (!is_frugal || !try_fewest_that_fit()) try_smallest();
    return std::move(best_);
  }

 private:
  std::uint64_t spare_macs() const {
    constexpr double kMost = 0x1p62;
    const auto macs = static_cast<double>(whole_.totals.macs);
    const double spare = std::floor(macs * whole_.workload.rules.max_recompute) - macs;
    return static_cast<std::uint64_t>(std::min(spare, kMost));
  }

  /// A kernel library may refuse a shape that only a tile has.
  bool can_run(const TiledRun& run) const {
    const Graph graph = write_tiles(layers_, {&run, 1});
    const std::ptrdiff_t end = std::ssize(graph.subgraphs[layers_.entry].operators) -
                               (std::ssize(layers_.layers) - run.end);
    for (OperatorRef ref{layers_.entry, run.first}; ref.op < end; ++ref.op) {
      check_operand_shapes(graph, ref);
      if (!target_.choose(graph, ref).supported()) return false;
    }
    return true;
  }

  Workload workload_of(const TileChoice& choice) const {
    const Workload& given = whole_.workload;
    Rewritten state{layers_.graph, given.changes};
    std::size_t cut = 0;
    for (const TiledRun& run : choice.runs) cut += run.end - run.first;
    state.changes.push_back({"operators cut into tiles", cut});
    record_changes(state, "operators added for tiles", [&](Graph& graph) {
      graph = write_tiles(layers_, choice.runs);
      remove_unused_tensors(graph);
      return choice.added_operators;
    });
    state.changes.back().added_macs =
        excess(count_macs(state.graph.subgraphs[layers_.entry]), count_macs(layers_.subgraph()));
    fix_dynamic_shapes(state);
    Workload workload = planning_.make_workload(std::move(state.graph));
    workload.fingerprint = given.fingerprint;
    workload.profile.goal = given.profile.goal;
    workload.warnings = given.warnings;
    workload.changes = std::move(state.changes);
    workload.edge_changes = given.edge_changes;
    return workload;
  }

  /// The sketches have chosen the order, so all the effort goes to packing.
  Plan plan_of(std::size_t index) {
    is_tried_[index] = true;
    Workload workload = workload_of(frontier_[index]);
    workload.fixed_order = whole_.schedule.order;
    (*workload.fixed_order)[layers_.entry] = stored_order(workload.graph)[layers_.entry];
    Plan plan = planning_.plan(std::move(workload), options_);
    plan.workload.fixed_order.reset();
    plan.baseline_bytes = whole_.baseline_bytes;
    plan.bound.scope = "these tiles in this order";
    return plan;
  }

  std::uint64_t estimated_ram(std::size_t index) const {
    return whole_.totals.ram_bytes - whole_.totals.arena_bytes + frontier_[index].bytes();
  }

  const Plan& best_so_far() const { return best_ ? *best_ : whole_; }

  bool is_interrupted() const { return options_.heartbeat && !options_.heartbeat(); }

  void consider(Plan plan) {
    if (planning_.is_better(plan, best_so_far())) best_ = std::move(plan);
  }

  bool try_fewest_that_fit() {
    const std::uint64_t room = whole_.totals.ram_bytes - whole_.shortfall_bytes;
    int trials = 0;
    std::uint64_t margin = 0;  // After some misses, the next choice must clear the last of them.
    for (std::size_t index = 1; index < frontier_.size() && !is_interrupted(); ++index) {
      if (estimated_ram(index) + margin > room) continue;
      Plan plan = plan_of(index);
      const bool has_room = plan.shortfall_bytes == 0;
      if (++trials >= kMostTrials) margin = excess(plan.totals.ram_bytes, estimated_ram(index));
      consider(std::move(plan));
      if (has_room) return true;
    }
    return false;
  }

  void try_smallest() {
    int trials = 0;
    for (std::size_t index = frontier_.size(); index-- > 1 && !is_interrupted();) {
      if (estimated_ram(index) >= best_so_far().totals.ram_bytes) return;
      if (is_tried_[index]) continue;
      Plan plan = plan_of(index);
      const bool is_too_large = plan.shortfall_bytes == 0 && plan.overruns.any();
      consider(std::move(plan));
      if (is_too_large) {
        try_most_within_budgets(index);
        return;
      }
      if (++trials == kMostTrials) return;
    }
  }

  /// Tiles take flash, so it bisects among the choices with fewer operators than one that overran.
  void try_most_within_budgets(std::size_t failing) {
    for (std::size_t passing = 0; failing - passing > 1 && !is_interrupted();) {
      const std::size_t index = (passing + failing) / 2;
      Plan plan = plan_of(index);
      (plan.overruns.any() ? failing : passing) = index;
      consider(std::move(plan));
    }
  }

  const Plan& whole_;
  const Target& target_;
  PlanOptions options_;
  const TilePlanning& planning_;
  Layers layers_;
  std::vector<TileChoice> frontier_;
  std::vector<bool> is_tried_;
  std::optional<Plan> best_;
};

/// Returns why the model cannot be cut or written again, or "".
std::string obstacle_to_tiles(const ModelFile& model, const Workload& workload) {
  if (!workload.pinned.empty()) return "the model fixes the offsets of its tensors";
  if (workload.graph.subgraphs[workload.entry].operators.size() > kMostOperatorsToCut)
    return cat("the model has more than ", grouped(kMostOperatorsToCut), " operators");
  try {
    write_model(model, workload.graph);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

Plan without_tiles(Plan whole, const std::string& why) {
  whole.workload.warnings.push_back("--tile changes nothing: " + why);
  return whole;
}

}  // namespace

Plan with_written_tiles(Plan whole, const ModelFile& model, const Target& target,
                        const PlanOptions& options, const TilePlanning& planning) {
  if (options.strategy != Strategy::search)
    throw UsageError("--tile needs a search, which --strategy greedy-by-size leaves out");
  const bool is_frugal = options.budget || whole.workload.profile.goal == Goal::speed;
  if (is_frugal && whole.shortfall_bytes == 0) {
    if (options.budget) return whole;
    return without_tiles(std::move(whole),
                         "the goal is speed, and the model fits without tiles; give --budget or "
                         "--optimize size");
  }
  if (const std::string why = obstacle_to_tiles(model, whole.workload); !why.empty())
    return without_tiles(std::move(whole), why);
  std::optional<Plan> tiled = TileTrials(whole, target, options, planning).best(is_frugal);
  if (tiled) return *std::move(tiled);
  return without_tiles(std::move(whole), "no tiles were found that save more than they cost");
}

}  // namespace toolkit::tiles
