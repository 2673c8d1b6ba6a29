#include "core/recompute/descent.hpp"

#include <algorithm>

namespace toolkit {
namespace {

/// A move must take at least this part off the load where it is made.
constexpr std::uint64_t kLeastGain = 100;
constexpr int kMostSingleTrials = 4;
constexpr std::size_t kMostNeighbours = 2;

Forms forms_of(Rewritten given, SubgraphId entry, InputUse inputs, std::uint64_t most_macs) {
  const Subgraph& subgraph = given.graph.subgraphs[entry];
  std::uint64_t largest = 0;
  for (const Tensor& tensor : subgraph.tensors) {
    if (!tensor.is_constant()) largest = std::max(largest, tensor.size());
  }
  std::vector<SecondPass> passes =
      find_second_passes(subgraph, inputs, largest / (2 * kLeastGain), most_macs);
  return {std::move(given), entry, inputs, std::move(passes)};
}

/// Several legs may be as high as the peak, so a move counts if it lowers the first of them.
bool lowers_peak(const Trial& next, const Trial& from) {
  const std::size_t highest = from.highest();
  const std::set<OperatorId> places = from.places_in(highest, highest + 1);
  const std::uint64_t level = from.peak() - from.peak() / kLeastGain;
  return std::ranges::all_of(next.outline.legs, [&](const Leg& leg) {
    return leg.load < level || (leg.load <= from.peak() && !places.empty() &&
                                std::none_of(
                                    next.places.begin() + leg.first, next.places.begin() + leg.end,
                                    [&](OperatorId place) { return places.contains(place); }));
  });
}

}  // namespace

Descent::Descent(Rewritten given, SubgraphId entry, InputUse inputs, std::uint64_t most_added_macs,
                 OutlineOf outline_of)
    : entry_(entry),
      most_added_macs_(most_added_macs),
      outline_of_(std::move(outline_of)),
      forms_(forms_of(std::move(given), entry, inputs, most_added_macs)),
      offers_(forms_) {
  if (std::optional<Trial> start = try_moves({}, UINT64_MAX)) path_.push_back(*std::move(start));
}

std::optional<Descent::Result> Descent::within(std::uint64_t load) {
  if (path_.empty()) return {};
  while (!is_at_end_ && path_.back().peak() > load) {
    std::optional<Trial> next = lowered(path_.back());
    is_at_end_ = !next;
    if (next) path_.push_back(*std::move(next));
  }
  load = std::max(load, path_.back().peak());
  const Trial trial = without_needless(
      *std::ranges::find_if(path_, [&](const Trial& one) { return one.peak() <= load; }), load);
  if (trial.moves.empty()) return {};
  return Result{forms_.finished(trial.moves), trial.peak()};
}

std::optional<Trial> Descent::try_moves(const Moves& moves, std::uint64_t limit) const {
  const Rewritten form = forms_.trial(moves);
  const Subgraph& entry = form.graph.subgraphs[entry_];
  const std::uint64_t given = count_macs(forms_.given());
  Trial trial{.moves = moves, .added_macs = std::max(count_macs(entry), given) - given};
  if (trial.added_macs > most_added_macs_) return {};
  std::optional<Outline> outline = outline_of_(form.graph, limit);
  if (!outline) return {};
  trial.outline = *std::move(outline);
  for (const Operator& op : entry.operators) trial.places.push_back(op.origin.index);
  return trial;
}

std::optional<Trial> Descent::lowered(const Trial& from) const {
  const std::uint64_t spare_macs = most_added_macs_ - from.added_macs;
  const auto is_worth_trying = [&](const MoveOffer& offer, std::uint64_t macs) {
    return offer.added_macs <= macs && offer.saved_bytes > from.peak() / kLeastGain;
  };
  std::set<Moves> tried{from.moves};
  const auto attempt = [&](const Moves& moves) {
    std::optional<Trial> next =
        tried.insert(moves).second ? try_moves(moves, from.peak()) : std::nullopt;
    return next && lowers_peak(*next, from) ? next : std::nullopt;
  };
  int trials = 0;
  for (const MoveOffer& offer : offers_.at_peak(from)) {
    if (!is_worth_trying(offer, spare_macs) || trials++ >= kMostSingleTrials) continue;
    if (auto next = attempt(forms_.with(from.moves, offer.move))) return next;
  }
  // A longer cascade may need less only once all its rings have shrunk.
  const std::size_t peak = from.highest();
  for (std::size_t reach = 0; reach <= kMostNeighbours; ++reach) {
    const std::set<OperatorId> places = from.places_in(
        peak - std::min(peak, reach), std::min(peak + reach + 1, from.outline.legs.size()));
    Moves moves = from.moves;
    std::uint64_t macs = spare_macs;
    for (const MoveOffer& offer : offers_.for_rings(from, places)) {
      if (!is_worth_trying(offer, macs)) continue;
      moves.insert(offer.move);
      macs -= offer.added_macs;
    }
    if (auto next = attempt(moves)) return next;
  }
  return {};
}

Trial Descent::without_needless(Trial trial, std::uint64_t load) const {
  for (const Move& move : Moves(trial.moves)) {
    Moves fewer = trial.moves;
    fewer.erase(move);
    const auto known = std::ranges::find(path_, fewer, &Trial::moves);
    std::optional<Trial> other = known != path_.end() ? *known : try_moves(fewer, load);
    if (other && other->peak() <= load) trial = *std::move(other);
  }
  return trial;
}

}  // namespace toolkit
