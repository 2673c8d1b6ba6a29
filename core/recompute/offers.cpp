#include "core/recompute/offers.hpp"

#include <algorithm>
#include <numeric>

#include "core/channels/channel_split.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {
namespace {

constexpr std::int32_t kMostStrips = 16;
constexpr std::uint64_t kUsualRingRows = 3;

/// Returns the place in the form of the first copy of a given operator.
OperatorId first_copy(const Trial& trial, OperatorId given) {
  return static_cast<OperatorId>(std::ranges::find(trial.places, given) - trial.places.begin());
}

/// Returns the bytes that the output of a given operator has in the form.
std::uint64_t held_bytes(const Subgraph& given, const Trial& trial, OperatorId writer) {
  const OperatorId copy = first_copy(trial, writer);
  const std::uint64_t ring = copy < std::ssize(trial.places) ? trial.outline.ring_bytes[copy] : 0;
  return ring != 0 ? ring : given.tensors[given.operators[writer].outputs[0]].size();
}

std::uint64_t rings_in(const Trial& trial, const Leg& leg) {
  const auto rings = trial.outline.ring_bytes.begin();
  return std::min(std::accumulate(rings + leg.first, rings + leg.end, std::uint64_t{0}),
                  leg.load - std::min(leg.load, leg.bytes_before));
}

std::uint64_t share_of(std::uint64_t bytes, double share) {
  return static_cast<std::uint64_t>(static_cast<double>(bytes) * share);
}

}  // namespace

std::size_t Trial::highest() const {
  return std::ranges::max_element(outline.legs, {}, &Leg::load) - outline.legs.begin();
}

std::set<OperatorId> Trial::places_in(std::size_t first, std::size_t end) const {
  std::set<OperatorId> found(places.begin() + outline.legs[first].first,
                             places.begin() + outline.legs[end - 1].end);
  found.erase(-1);
  return found;
}

// A move that multiplies nothing still costs calls, copies and flash.
Offers::Offers(const Forms& forms)
    : forms_(forms),
      given_(forms.given()),
      rows_(find_repeated_rows(given_)),
      least_work_(count_macs(given_) / 100 + 1) {}

std::vector<MoveOffer> Offers::at_peak(const Trial& trial) const {
  const std::size_t peak = trial.highest();
  std::vector<MoveOffer> offers = for_rings(trial, trial.places_in(peak, peak + 1));
  add_passes(trial, offers);
  add_strips(trial, offers);
  return ranked(trial, std::move(offers));
}

std::vector<MoveOffer> Offers::for_rings(const Trial& trial,
                                         const std::set<OperatorId>& places) const {
  std::vector<MoveOffer> offers;
  for (const RepeatedRows& rows : rows_) {
    if (!places.contains(rows.chain.back())) continue;
    offers.push_back(
        {{Move::Kind::repeated_rows, rows.chain.back()}, rows.saved_bytes, rows.added_macs});
  }
  for (const auto& [expand, depthwise, activation] : find_expanded_blocks(given_, kPartsOfSplit)) {
    if (!places.contains(expand) && !places.contains(depthwise)) continue;
    // The rows that a ring carries are there for all slices at once.
    const bool carries = !trial.moves.contains({Move::Kind::repeated_rows, depthwise});
    offers.push_back({{Move::Kind::channel_split, depthwise},
                      share_of(held_bytes(given_, trial, expand), carries ? 0.3 : 0.8)});
  }
  return ranked(trial, std::move(offers));
}

void Offers::add_passes(const Trial& trial, std::vector<MoveOffer>& offers) const {
  const Leg& peak = trial.outline.legs[trial.highest()];
  for (std::int32_t index = 0; index < std::ssize(forms_.passes()); ++index) {
    const SecondPass& pass = forms_.passes()[index];
    if (first_copy(trial, pass.repeated.back()) >= peak.end ||
        first_copy(trial, pass.first_late_reader) < peak.first) {
      continue;
    }
    const Move move{Move::Kind::second_pass, index};
    const Moves kept = forms_.with(trial.moves, move);
    const auto replaced =
        std::ranges::find_if(trial.moves, [&](const Move& other) { return !kept.contains(other); });
    if (replaced == trial.moves.end()) {
      const double share = static_cast<double>(held_bytes(given_, trial, pass.repeated.back())) /
                           static_cast<double>(given_.tensors[pass.tensor].size());
      offers.push_back({move, share_of(pass.saved_bytes, share), pass.added_macs});
    } else if (replaced->subject < index) {
      const SecondPass& shorter = forms_.passes()[replaced->subject];
      offers.push_back(
          {move, pass.saved_bytes - shorter.saved_bytes, pass.added_macs - shorter.added_macs});
    }
  }
}

void Offers::add_strips(const Trial& trial, std::vector<MoveOffer>& offers) const {
  constexpr std::size_t kReach = 3;
  const std::size_t peak = trial.highest();
  const std::set<OperatorId> places = trial.places_in(peak, peak + 1);
  const auto present = std::ranges::find_if(trial.moves, [&](const Move& move) {
    return move.kind == Move::Kind::strips &&
           places.lower_bound(move.subject) != places.lower_bound(move.end);
  });
  if (present == trial.moves.end()) {
    for (std::size_t first = peak - std::min(peak, kReach); first <= peak; ++first) {
      const std::size_t last = std::min(peak + kReach, trial.outline.legs.size() - 1);
      for (std::size_t end = peak + 1; end <= last + 1; ++end)
        add_strips_over(trial, first, end, offers);
    }
    return;
  }
  const std::optional<StripsEstimate> now = estimate_strips(given_, present->strips());
  for (const std::int32_t count : {present->count * 3 / 2, present->count * 2}) {
    Move move = *present;
    move.count = count;
    const std::optional<StripsEstimate> more = estimate_strips(given_, move.strips());
    if (!now || !more || count > kMostStrips || more->widest_share >= now->widest_share) continue;
    offers.push_back({move,
                      share_of(rings_in(trial, trial.outline.legs[peak]),
                               1 - more->widest_share / now->widest_share),
                      more->added_macs - std::min(more->added_macs, now->added_macs)});
  }
}

/// The legs [first, end) would be one cascade in each strip.
void Offers::add_strips_over(const Trial& trial, std::size_t first, std::size_t end,
                             std::vector<MoveOffer>& offers) const {
  const std::set<OperatorId> places = trial.places_in(first, end);
  if (places.empty() || *places.rbegin() - *places.begin() + 1 != std::ssize(places)) return;
  const auto output_of = [&](OperatorId id) -> const Tensor& {
    return given_.tensors[given_.operators[id].outputs[0]];
  };
  for (const std::int32_t count : {2, 4}) {
    const Move move{Move::Kind::strips, *places.begin(), *places.rbegin() + 1, count};
    const std::optional<StripsEstimate> estimate = estimate_strips(given_, move.strips());
    if (!estimate) return;
    std::uint64_t rings = 0;
    for (std::size_t i = first; i < end; ++i) {
      const Leg& leg = trial.outline.legs[i];
      const OperatorId last = trial.places[leg.end - 1];
      rings += rings_in(trial, leg);
      if (i + 1 != end && last >= 0) rings += kUsualRingRows * row_bytes(output_of(last));
    }
    const std::uint64_t load = trial.outline.legs[first].bytes_before +
                               output_of(move.end - 1).size() +
                               share_of(rings, estimate->widest_share);
    if (load < trial.peak()) offers.push_back({move, trial.peak() - load, estimate->added_macs});
  }
}

std::vector<MoveOffer> Offers::ranked(const Trial& trial, std::vector<MoveOffer> offers) const {
  std::erase_if(offers, [&](const MoveOffer& offer) { return trial.moves.contains(offer.move); });
  std::ranges::stable_sort(offers, std::greater(), [&](const MoveOffer& offer) {
    return static_cast<double>(offer.saved_bytes) /
           static_cast<double>(offer.added_macs + least_work_);
  });
  return offers;
}

}  // namespace toolkit
