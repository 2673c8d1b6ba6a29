#include "core/tiles/frontier.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

namespace toolkit::tiles {
namespace {

constexpr OperatorId kLongestRun = 48;
constexpr std::array kTileCounts{2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64};
/// Each limit on the head is lower than the last head by this share of it.
constexpr std::uint64_t kHeadSteps = 64;
/// So many ways to reach an operator are kept, which trade tail for multiply-accumulates.
constexpr std::size_t kMostPaths = 6;
constexpr std::uint64_t kFirstTailBytes = 1024;
constexpr std::uint64_t kWorkToSketchAStep = 150;
constexpr std::uint64_t kWorkToVisitARun = 10;

/// This is a run, with the fewest tiles that may keep within the present limit. The limit only
/// falls, so each count is sketched once.
struct Candidate {
  TiledRun run;
  std::uint64_t least_head = 0;  // Its inputs, or its results as they are joined, take so much.
  std::uint64_t fullest_layer = 0;
  std::uint64_t record_bytes = 0;  // Its layers have these, and each further tile about as many.
  std::size_t next_count = 0;
  std::optional<TileCosts> costs;
  bool is_spent = false;

  std::uint64_t least_tail() const { return costs ? costs->added_tail_bytes : record_bytes; }
};

/// This is a way to run all operators before some place.
struct Path : TileCosts {
  const Candidate* last = nullptr;  // It is null if the last operator runs whole.
  std::size_t before = 0;           // It continues this path, among those to its last run.
};

bool beats(const Path& one, std::uint64_t tail, std::uint64_t macs) {
  return one.added_tail_bytes <= tail && one.added_macs <= macs;
}

/// Keeps the paths that none beats, by rising tail.
void offer(std::vector<Path>& paths, const Path& path) {
  const auto is_better = [&](const Path& known) {
    return beats(known, path.added_tail_bytes, path.added_macs);
  };
  if (std::ranges::any_of(paths, is_better)) return;
  std::erase_if(paths, [&](const Path& known) {
    return beats(path, known.added_tail_bytes, known.added_macs);
  });
  paths.insert(std::ranges::upper_bound(paths, path.added_tail_bytes, {}, &Path::added_tail_bytes),
               path);
  // The last recomputes the least, so it may be the only one that can go on.
  if (paths.size() > kMostPaths) paths.erase(paths.end() - 2);
}

class FrontierSearch {
 public:
  FrontierSearch(const Layers& layers, std::uint64_t most_macs, const RunCheck& can_run,
                 Effort& effort)
      : layers_(layers),
        most_macs_(most_macs),
        can_run_(can_run),
        effort_(effort),
        ending_at_(layers.layers.size() + 1) {
    for (OperatorId end = 1; end < std::ssize(ending_at_); ++end) add_candidates(end);
  }

  std::vector<TileChoice> search() {
    std::vector<TileChoice> choices{*within(UINT64_MAX)};
    std::uint64_t least = choices[0].bytes();
    while (choices.back().head_bytes != 0) {
      const std::uint64_t head = choices.back().head_bytes;
      const std::uint64_t limit = head - head / kHeadSteps - 1;
      // Past its least, the sum may dip again where a long run takes the place of two.
      std::optional<TileChoice> next =
          cheapest_within(limit, choices.back().added_tail_bytes, excess(least + least / 8, limit));
      if (!next) break;
      least = std::min(least, next->bytes());
      choices.push_back(*std::move(next));
    }
    return choices;
  }

 private:
  /// Rows are the cheapest to copy, so a later axis is tried only if it is longer.
  void add_candidates(OperatorId end) {
    const std::vector<std::optional<Cut>>& cuts = layers_.layers[end - 1].cuts;
    std::int32_t longest = 0;
    for (std::size_t axis = 0; axis + 1 < cuts.size(); ++axis) {
      if (!cuts[axis] || cuts[axis]->rows() <= longest) continue;
      longest = cuts[axis]->rows();
      add_candidates({std::max(end - kLongestRun, 0), end, axis});
    }
  }

  void add_candidates(const TiledRun& longest) {
    Candidate candidate{longest};
    OperatorId& first = candidate.run.first = longest.end;
    std::uint64_t largest_result = 0;
    bool has_halo = false;
    for (const Cut* cut : cuts_back_from(layers_, longest)) {
      const Layer& layer = layers_.layers[--first];
      const TensorId output = layers_.subgraph().operators[first].outputs[0];
      if (layers_.last_reader[output] >= longest.end)
        largest_result = std::max(largest_result, layers_.bytes[output]);
      candidate.least_head =
          std::max(layers_.held_bytes[first], layers_.held_bytes[longest.end] + largest_result);
      candidate.fullest_layer = std::max(candidate.fullest_layer, layer.live_bytes);
      candidate.record_bytes += layer.record_bytes;
      for (const Halo halo : {Halo::kept, Halo::narrow, Halo::recomputed}) {
        candidate.run.halo = halo;
        const bool is_allowed = halo == Halo::kept || (has_halo && most_macs_ != 0);
        if (is_allowed && candidate.least_head < candidate.fullest_layer)
          ending_at_[longest.end].push_back(candidate);
      }
      has_halo = has_halo || cut->along.taps > 1 || cut->factor > 1;
    }
  }

  bool fits(const Candidate& candidate, std::uint64_t limit) const {
    return candidate.costs && candidate.costs->head_bytes <= limit &&
           !refused_.contains(candidate.run);
  }

  void add_tiles(Candidate& candidate) {
    TiledRun& run = candidate.run;
    candidate.is_spent =
        candidate.next_count == kTileCounts.size() ||
        kTileCounts[candidate.next_count] > layers_.layers[run.end - 1].cuts[run.axis]->rows();
    if (candidate.is_spent) return;
    run.tiles = kTileCounts[candidate.next_count++];
    candidate.costs.reset();
    if (const std::optional<Sketch> sketch = sketch_of(layers_, run)) {
      candidate.costs = costs_of(layers_, run, *sketch);
      effort_.spend(kWorkToSketchAStep * sketch->steps.size());
    }
  }

  /// Continues the paths to the candidate's start with it. It gets more tiles only while that may
  /// give a better path.
  void extend(Candidate& candidate, std::uint64_t limit, const std::vector<Path>& starts,
              std::vector<Path>& ends) {
    if (candidate.least_head > limit || candidate.fullest_layer <= limit) return;
    const auto may_help = [&](const Path& start) {
      const std::uint64_t tail = start.added_tail_bytes + candidate.least_tail();
      const std::uint64_t macs =
          start.added_macs + (candidate.costs ? candidate.costs->added_macs : 0);
      const auto is_better = [&](const Path& known) { return beats(known, tail, macs); };
      return tail <= most_tail_ && macs <= most_macs_ && std::ranges::none_of(ends, is_better);
    };
    while (true) {
      if (candidate.is_spent || std::ranges::none_of(starts, may_help)) return;
      if (fits(candidate, limit)) break;
      if (effort_.exhausted()) return;
      add_tiles(candidate);
    }
    const TileCosts& costs = *candidate.costs;
    for (std::size_t index = 0; index < starts.size(); ++index) {
      const Path& start = starts[index];
      const Path path{
          {std::max(start.head_bytes, costs.head_bytes),
           start.added_tail_bytes + costs.added_tail_bytes, start.added_macs + costs.added_macs,
           start.added_operators + costs.added_operators},
          &candidate,
          index};
      if (may_help(start)) offer(ends, path);
    }
  }

  /// This is a shortest path, whose edges are whole operators and tiled runs.
  std::optional<TileChoice> within(std::uint64_t limit) {
    std::vector<std::vector<Path>> paths(ending_at_.size());
    paths[0].emplace_back();
    for (std::size_t end = 1; end < paths.size(); ++end) {
      const std::uint64_t live = layers_.layers[end - 1].live_bytes;
      for (std::size_t index = 0; live <= limit && index < paths[end - 1].size(); ++index) {
        Path& path = paths[end].emplace_back(Path{paths[end - 1][index], nullptr, index});
        path.head_bytes = std::max(path.head_bytes, live);
      }
      for (Candidate& candidate : ending_at_[end])
        extend(candidate, limit, paths[candidate.run.first], paths[end]);
      effort_.spend(kWorkToVisitARun * ending_at_[end].size());
    }
    if (paths.back().empty()) return {};
    TileChoice choice{paths.back().front()};
    for (std::size_t end = paths.size() - 1, index = 0; end != 0;) {
      const Path& path = paths[end][index];
      if (path.last != nullptr) choice.runs.push_back(path.last->run);
      end = path.last != nullptr ? path.last->run.first : end - 1;
      index = path.before;
    }
    std::ranges::reverse(choice.runs);
    return choice;
  }

  /// Asking the plugins takes long, so only the runs that win are checked.
  std::optional<TileChoice> runnable_within(std::uint64_t limit) {
    const auto is_accepted = [&](const TiledRun& run) {
      if (!accepted_.contains(run)) (can_run_(run) ? accepted_ : refused_).insert(run);
      return accepted_.contains(run);
    };
    while (!effort_.exhausted()) {
      std::optional<TileChoice> choice = within(limit);
      if (!choice || std::ranges::all_of(choice->runs, is_accepted)) return choice;
    }
    return {};
  }

  /// Many tiles take long to sketch, so it first looks near the tail that a higher limit needed.
  std::optional<TileChoice> cheapest_within(std::uint64_t limit, std::uint64_t last_tail,
                                            std::uint64_t most_tail) {
    for (std::uint64_t more = last_tail / 8 + kFirstTailBytes;; more *= 2) {
      most_tail_ = std::min(last_tail + more, most_tail);
      std::optional<TileChoice> choice = runnable_within(limit);
      if (choice || most_tail_ == most_tail) return choice;
    }
  }

  const Layers& layers_;
  std::uint64_t most_macs_;
  const RunCheck& can_run_;
  Effort& effort_;
  std::vector<std::vector<Candidate>> ending_at_;  // The shortest of an axis is first.
  std::uint64_t most_tail_ = 0;                    // Paths that add more are not followed.
  std::set<TiledRun> accepted_;
  std::set<TiledRun> refused_;
};

}  // namespace

std::vector<TileChoice> find_tile_frontier(const Layers& layers, std::uint64_t most_added_macs,
                                           const RunCheck& can_run, Effort& effort) {
  std::vector<TileChoice> choices =
      FrontierSearch(layers, most_added_macs, can_run, effort).search();
  std::ranges::stable_sort(choices, {}, [](const TileChoice& choice) {
    return std::pair(choice.added_operators, choice.bytes());
  });
  std::vector<TileChoice> frontier;
  for (TileChoice& choice : choices) {
    if (frontier.empty() || choice.bytes() < frontier.back().bytes())
      frontier.push_back(std::move(choice));
  }
  return frontier;
}

}  // namespace toolkit::tiles
