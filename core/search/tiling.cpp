#include "core/search/tiling.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "core/order/phases.hpp"
#include "core/search/row_access.hpp"
#include "core/search/segments.hpp"

namespace toolkit {
namespace {

constexpr std::uint64_t kNever = UINT64_MAX;
/// Each candidate's limit is this much below the last one's load, at least.
constexpr std::uint64_t kCandidatesPerHalving = 32;

/// These are the segments of several orders. A tiling is a path through them, which may pass from
/// one order to another wherever both have run the same operators.
class Paths {
 public:
  struct Lane {
    std::vector<OperatorId> order;
    Segments segments;
    /// For each boundary between steps: the first lane that has the same operators before it.
    std::vector<std::size_t> first_alike;
  };

  void add_lane(const std::vector<OperatorId>& order, Segments segments) {
    Lane lane{order, std::move(segments), std::vector(order.size() + 1, lanes.size())};
    lane.first_alike[0] = 0;
    std::vector<std::size_t> steps(order.empty() ? 0 : std::ranges::max(order) + 1);
    for (std::size_t step = 0; step < order.size(); ++step) steps[order[step]] = step;
    for (std::size_t other = lanes.size(); other-- > 0;) {
      for (std::size_t step = 0, latest = 0; step < order.size(); ++step) {
        latest = std::max(latest, steps[lanes[other].order[step]]);
        if (latest == step) lane.first_alike[step + 1] = other;
      }
    }
    lanes.push_back(std::move(lane));
  }

  std::size_t steps() const { return lanes[0].order.size(); }
  std::size_t node(std::size_t lane, std::size_t boundary) const {
    return boundary * lanes.size() + lanes[lane].first_alike[boundary];
  }

  /// Returns the work of one pass over the segments.
  std::uint64_t work() const {
    std::uint64_t work = 0;
    for (const Lane& lane : lanes) {
      for (const auto& ending : lane.segments.by_last_step) work += 20 + 10 * ending.size();
    }
    return work;
  }

  /// Returns for each node the least load with which a path reaches it.
  std::vector<std::uint64_t> least_loads() const {
    std::vector<std::uint64_t> least(node(0, steps()) + lanes.size(), kNever);
    least[0] = 0;
    each_segment([&](std::size_t from, std::size_t to, const Segment& segment, std::size_t) {
      least[to] = std::min(least[to], std::max(least[from], segment.load));
    });
    return least;
  }
  std::uint64_t least_load() const { return least_loads()[node(0, steps())]; }

  /// Returns the cheapest tiling whose load is within `limit`, which must be possible. A chain of
  /// overlaps walks down the arena and may not pack at its load, so `shun_overlaps` first minimises
  /// those it relies on.
  Tiling cheapest(std::uint64_t limit, bool shun_overlaps) const {
    using Price = std::pair<std::uint64_t, std::uint64_t>;
    struct Arrival {
      Price price{kNever, kNever};
      const Segment* segment = nullptr;
      std::size_t lane = 0;
    };
    std::vector<Arrival> best(node(0, steps()) + lanes.size());
    best[0].price = {0, 0};
    each_segment([&](std::size_t from, std::size_t to, const Segment& segment, std::size_t lane) {
      const auto [overlaps, cost] = best[from].price;
      if (segment.load > limit || cost == kNever) return;
      const Price price{overlaps + (shun_overlaps && segment.load_without_overlap > limit ? 1 : 0),
                        cost + segment.added_cost};
      if (price < best[to].price) best[to] = {price, &segment, lane};
    });
    Tiling tiling{.order = lanes[0].order, .added_cost = best[node(0, steps())].price.second};
    for (std::size_t end = steps(), at = node(0, end); end != 0;) {
      const auto [price, segment, lane] = best[at];
      tiling.load = std::max(tiling.load, segment->load);
      if (segment->cascade) tiling.cascades.push_back(segment->cascade);
      for (; end > segment->first; --end) tiling.order[end - 1] = lanes[lane].order[end - 1];
      at = node(lane, end);
    }
    std::ranges::reverse(tiling.cascades);
    return tiling;
  }

  std::vector<Lane> lanes;

 private:
  /// Visits each with its two nodes and its lane, after all that end where it starts.
  template <class Visit>
  void each_segment(Visit visit) const {
    for (std::size_t end = 1; end <= steps(); ++end) {
      for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
        for (const Segment& segment : lanes[lane].segments.by_last_step[end - 1])
          visit(node(lane, segment.first), node(lane, end), segment, lane);
      }
    }
  }
};

/// Adds the cheapest tilings for a falling series of limits below `ceiling`.
void add_tilings(const Paths& paths, std::uint64_t ceiling, bool is_tight, Effort& effort,
                 std::vector<Tiling>& frontier) {
  const std::uint64_t least = paths.least_load();
  for (std::uint64_t limit = ceiling - 1; least < ceiling;) {
    const Tiling tiling = paths.cheapest(limit, false);
    for (Tiling candidate : {tiling, paths.cheapest(tiling.load, true)}) {
      candidate.is_tight = is_tight;
      if (std::ranges::count(frontier, candidate.cascades, &Tiling::cascades) == 0 &&
          !(is_tight && candidate.cascades.empty())) {
        frontier.push_back(std::move(candidate));
      }
    }
    if (tiling.load <= least) break;
    limit = effort.spend(paths.work())
                ? std::max(least, tiling.load - 1 - tiling.load / kCandidatesPerHalving / 2)
                : least;
  }
}

/// Returns the ordering, and then the same with other orders that keep stages together.
std::deque<Ordering> orderings_to_tile(const Workload& workload, const Ordering& ordering,
                                       Effort& effort) {
  std::deque<Ordering> orderings{ordering};
  if (ordering.only_order) return orderings;
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  const std::vector<OperatorId>& order = ordering.order[workload.entry];
  std::vector<OperatorId> operators(order.size());  // These two have an entry for each task.
  std::vector<order::Piping> pipings(order.size());
  std::vector<order::TaskId> row_writers(entry.tensors.size(), -1);
  for (std::size_t step = 0; step < order.size(); ++step) {
    const order::TaskId task = ordering.entry_sequence[step];
    operators[task] = order[step];
    const std::optional<RowAccess> access = row_access(workload, {workload.entry, order[step]});
    if (!effort.spend(100 + (access ? 10 * access->reads.size() : 0))) return orderings;
    const auto is_constant = [&](TensorId input) { return entry.tensors[input].is_constant(); };
    if (!access || std::ranges::all_of(access->row_inputs, is_constant)) continue;
    pipings[task].is_stage = true;
    for (const TensorId input : access->row_inputs) {
      if (row_writers[input] >= 0) pipings[task].piped.push_back(row_writers[input]);
    }
    if (!access->accumulates) row_writers[entry.operators[order[step]].outputs[0]] = task;
  }
  for (order::Sequence& sequence :
       order::orders_by_phase(ordering.entry_problem, pipings, ordering.entry_sequence)) {
    Ordering& other = orderings.emplace_back(ordering);
    std::ranges::transform(sequence, other.order[workload.entry].begin(),
                           [&](order::TaskId task) { return operators[task]; });
    other.entry_sequence = std::move(sequence);
  }
  return orderings;
}

/// Lowers the least load of the paths, by designing tight cascades where the peak is.
class Tightener {
 public:
  Tightener(Paths& paths, std::vector<std::unique_ptr<SegmentSupply>> supplies,
            std::uint64_t ceiling, Effort& effort)
      : paths_(paths), supplies_(std::move(supplies)), ceiling_(ceiling), effort_(effort) {}

  /// Returns whether a path below the least load now gets further than before.
  bool advance() {
    if (!effort_.spend(paths_.work())) return false;
    const std::vector<std::uint64_t> least = paths_.least_loads();
    const std::uint64_t peak = least[paths_.node(0, paths_.steps())];
    for (const auto& [falls_short, lane, stretch] : candidates(least, peak)) {
      if (effort_.exhausted()) break;
      if (!is_new(lane, stretch)) continue;
      bool passes = false;
      for (Segment& segment : supplies_[lane]->tight_cascades(stretch, ceiling_)) {
        passes = passes || segment.load < peak;
        paths_.lanes[lane].segments.by_last_step[stretch.end - 1].push_back(std::move(segment));
      }
      if (passes) return true;
    }
    return false;
  }

 private:
  struct Candidate {
    bool falls_short = false;  // It ends before the furthest boundary that has been reached.
    std::size_t lane = 0;
    Stretch stretch;
  };

  /// Returns the stretches from where a path gets below `peak` to where none does, the most
  /// promising first.
  std::vector<Candidate> candidates(const std::vector<std::uint64_t>& least, std::uint64_t peak) {
    std::vector<Candidate> found;
    for (std::size_t lane = 0; lane < supplies_.size() && peak != 0; ++lane) {
      const auto is_reached = [&](std::size_t at) { return least[paths_.node(lane, at)] < peak; };
      std::size_t furthest = paths_.steps();
      while (!is_reached(furthest)) --furthest;
      for (std::size_t first = furthest - std::min(furthest, kLongestCascade); first <= furthest;
           ++first) {
        if (!is_reached(first)) continue;
        for (const Stretch& stretch : stretches_from(lane, first, peak - 1)) {
          if (stretch.bound < peak && !is_reached(stretch.end))
            found.push_back({stretch.end <= furthest, lane, stretch});
        }
      }
    }
    // Without a way past the furthest boundary, other ways towards it are of no use.
    if (std::ranges::all_of(found, &Candidate::falls_short)) return {};
    effort_.spend(50 * found.size());
    std::ranges::stable_sort(found, {}, [](const Candidate& one) {
      return std::pair(one.falls_short, one.stretch.bound);
    });
    return found;
  }

  /// The limit only falls, so the first answer covers the later ones.
  const std::vector<Stretch>& stretches_from(std::size_t lane, std::size_t first,
                                             std::uint64_t limit) {
    const auto [known, is_first] = stretches_.try_emplace({lane, first});
    if (is_first) known->second = supplies_[lane]->stretches_from(first, limit);
    return known->second;
  }

  /// Lanes that run the same operators from the same node have the same cascades.
  bool is_new(std::size_t lane, const Stretch& stretch) {
    const auto steps =
        std::span(paths_.lanes[lane].order).subspan(stretch.first, stretch.end - stretch.first);
    effort_.spend(20 * steps.size());
    return tried_.emplace(paths_.node(lane, stretch.first), std::vector(steps.begin(), steps.end()))
        .second;
  }

  Paths& paths_;
  std::vector<std::unique_ptr<SegmentSupply>> supplies_;  // Each lane has one.
  std::uint64_t ceiling_;
  Effort& effort_;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<Stretch>> stretches_;
  std::set<std::pair<std::size_t, std::vector<OperatorId>>> tried_;
};

}  // namespace

Tilings find_tilings(const Workload& workload, const Ordering& ordering,
                     const std::vector<TensorId>& streamed, std::uint64_t longest_call,
                     Effort& effort) {
  Paths paths;
  Tilings tilings;
  {
    Effort half = effort.part(0.5);
    paths.add_lane(ordering.order[workload.entry], [&] {
      Effort share = half.part(0.8);
      return find_segments(workload, ordering, streamed, longest_call, share);
    }());
    tilings.lower_bound = paths.lanes[0].segments.lower_bound;
    add_tilings(paths, kNever, false, half, tilings.frontier);
  }
  // Other orders and tight loops serve only to get below what the plain ones reach.
  if (const std::uint64_t ceiling = paths.least_load(); ceiling > tilings.lower_bound) {
    {
      Effort share = effort.part(0.8);
      const std::deque<Ordering> orderings = orderings_to_tile(workload, ordering, share);
      std::vector<std::unique_ptr<SegmentSupply>> supplies;
      for (const Ordering& one : orderings) {
        supplies.push_back(supply_segments(workload, one, streamed, longest_call, share));
        if (supplies.size() > 1)
          paths.add_lane(one.order[workload.entry], supplies.back()->single_steps());
      }
      Tightener tightener(paths, std::move(supplies), ceiling, share);
      while (tightener.advance()) continue;
    }
    add_tilings(paths, ceiling, true, effort, tilings.frontier);
  }
  std::ranges::stable_sort(tilings.frontier, {}, &Tiling::added_cost);
  return tilings;
}

}  // namespace toolkit
