#include "core/copies/fast_cascades.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <span>

#include "core/copies/room_share.hpp"
#include "core/cost/copy_costs.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {
namespace {

constexpr double kNoPrice = std::numeric_limits<double>::infinity();

/// Guesses what the costlier memories add to one segment, as if it had the fast one to itself.
double waits_in(const Workload& workload, std::span<const OperatorId> steps, const Cascade* cascade,
                const Banks& banks, TileMenus& menus) {
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  const double waits = waits_per_byte(workload.profile, banks.slow);
  std::vector<RoomClaim> claims;
  std::map<TensorId, std::size_t> places;
  const auto claim_for = [&](TensorId id, std::size_t step) -> RoomClaim& {
    const auto [place, is_new] = places.try_emplace(id, claims.size());
    if (is_new) {
      const Ring* ring = cascade != nullptr ? cascade->ring_of(id) : nullptr;
      const bool is_local = ring != nullptr && !ring->carried;
      claims.push_back(
          {ring != nullptr ? ring->rows * row_bytes(entry.tensors[id]) : entry.tensors[id].size(),
           is_local ? step : 0, is_local ? 0 : steps.size()});
    }
    RoomClaim& claim = claims[place->second];
    claim.end = std::max(claim.end, step + 1);
    return claim;
  };
  std::vector<const TileMenu*> step_menus(steps.size());
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const Operator& op = entry.operators[steps[step]];
    const std::int32_t rows =
        cascade != nullptr ? cascade->stages[step].pace.most_rows_in(cascade->ticks_per_turn) : 0;
    step_menus[step] = menus.find(steps[step], rows, banks.slow);
    for (const auto* ids : {&op.inputs, &op.outputs}) {
      for (const TensorId id : *ids) {
        if (id == kNoTensor || entry.tensors[id].is_constant()) continue;
        RoomClaim& claim = claim_for(id, step);
        if (step_menus[step] != nullptr && id == op.inputs[0]) {
          claim.readers.push_back(step);
        } else {
          claim.cost += static_cast<double>(entry.tensors[id].size()) * waits;
        }
      }
    }
    // Scratch is the busiest of all, and so comes first.
    if (const std::uint64_t bytes =
            workload.kernel({workload.entry, steps[step]}).scratch_bytes(rows);
        bytes != 0 && bytes <= banks.room) {
      claims.push_back({bytes, step, step + 1, std::numeric_limits<float>::max()});
    }
  }
  return share_room(banks.room, claims, std::move(step_menus)).cost;
}

std::uint64_t least_load_of(const Segments& segments) {
  std::vector<std::uint64_t> least{0};
  for (const std::vector<Segment>& ending : segments.by_last_step) {
    least.push_back(UINT64_MAX);
    for (const Segment& segment : ending)
      least.back() = std::min(least.back(), std::max(least[segment.first], segment.load));
  }
  return least.back();
}

}  // namespace

std::vector<std::vector<Cascade>> cascades_for_memories(const Workload& workload,
                                                        const std::vector<OperatorId>& order,
                                                        const Segments& segments,
                                                        const std::vector<std::uint64_t>& limits,
                                                        const Banks& banks, TileMenus& menus) {
  std::map<const Segment*, double> known;
  const auto price_of = [&](const Segment& segment, std::size_t end) {
    const auto [entry, is_new] =
        known.try_emplace(&segment, static_cast<double>(segment.added_cost));
    if (is_new && segment.load > banks.room) {
      entry->second +=
          waits_in(workload, std::span(order).subspan(segment.first, end - segment.first),
                   segment.cascade.get(), banks, menus);
    }
    return entry->second;
  };
  std::vector<std::vector<const Cascade*>> found;
  const std::uint64_t least_load = least_load_of(segments);
  for (const std::uint64_t given : limits) {
    const std::uint64_t limit = std::max(given, least_load);
    std::vector<double> prices{0};
    std::vector<const Segment*> last{nullptr};
    for (const std::vector<Segment>& ending : segments.by_last_step) {
      const std::size_t end = prices.size();
      prices.push_back(kNoPrice);
      last.push_back(nullptr);
      for (const Segment& segment : ending) {
        const double before = prices[segment.first];
        if (segment.load > limit || before + static_cast<double>(segment.added_cost) >= prices[end])
          continue;
        if (const double price = before + price_of(segment, end); price < prices[end]) {
          prices[end] = price;
          last[end] = &segment;
        }
      }
    }
    if (last.back() == nullptr) continue;
    std::vector<const Cascade*> cascades;
    for (const Segment* segment = last.back(); segment != nullptr; segment = last[segment->first]) {
      if (segment->cascade) cascades.push_back(segment->cascade.get());
    }
    std::ranges::reverse(cascades);
    if (std::ranges::count(found, cascades) == 0) found.push_back(std::move(cascades));
  }
  std::vector<std::vector<Cascade>> tilings(found.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const Cascade* cascade : found[i]) tilings[i].push_back(*cascade);
  }
  return tilings;
}

}  // namespace toolkit
