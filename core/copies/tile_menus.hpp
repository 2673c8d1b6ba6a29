// This lists the ways in which a step can read an image that lies in a costlier memory.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "core/lower/schedule.hpp"

namespace toolkit {

/// Costs are the cycles above those of the step with its image in the cheapest memory.
struct TileOffer {
  TileChoice choice;  // It has no operators, so the cost is a guess.
  std::uint64_t bytes = 0;
  std::uint64_t cost = 0;
  std::uint64_t overlap_distance = 0;  // A whole step's output must start so far below its input.
};

class TileMenu {
 public:
  TileMenu(std::uint64_t in_place_cost, std::vector<TileOffer> offers);

  std::uint64_t in_place_cost() const { return in_place_cost_; }
  /// Returns the least cost with so much room for tiles, which may be that of none.
  std::uint64_t cost_within(std::uint64_t room) const;
  /// Returns the offers that fit, and whose overlap distance is at most `distance`; the best first.
  /// Of those that cost nearly the least, that is the smallest with two slots, or else with one.
  std::vector<TileOffer> best_within(std::uint64_t room, std::uint64_t distance = UINT64_MAX) const;

 private:
  std::uint64_t in_place_cost_;
  std::vector<TileOffer> offers_;           // They are sorted by bytes.
  std::vector<std::uint64_t> least_costs_;  // Each is of the offers up to its own.
};

class TileMenus {
 public:
  /// No offer is larger than `room`.
  TileMenus(const Workload& workload, std::uint64_t room) : workload_(workload), room_(room) {}

  /// For an operator of the entry, in calls of `band_rows` or whole for 0, with its image in
  /// `memory`. Returns null if it cannot take tiles.
  const TileMenu* find(OperatorId op, std::int32_t band_rows, std::size_t memory);

 private:
  TileMenu make(OperatorRef op, std::int32_t band_rows, std::size_t memory) const;

  const Workload& workload_;
  std::uint64_t room_;
  std::map<std::tuple<OperatorId, std::int32_t, std::size_t>, std::optional<TileMenu>> menus_;
};

}  // namespace toolkit
