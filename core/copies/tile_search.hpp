// This chooses the steps that take their images in tiles, and makes room for those.
#pragma once

#include "core/copies/banks.hpp"
#include "core/copies/tile_menus.hpp"
#include "core/copies/tile_operators.hpp"
#include "core/search/arena_search.hpp"

namespace toolkit {

class TileSearch {
 public:
  /// All must outlive it.
  TileSearch(const Workload& workload, const Target& target, const Banks& banks, TileMenus& menus)
      : workload_(workload), banks_(banks), menus_(menus), operators_(workload, target) {}

  /// Gives each step the best tiles that the fast memory has a gap for. No buffer moves.
  Placed fill_gaps(const Placed& placed);

  /// Spreads a schedule over the memories, and leaves gaps where tiles save more than buffers
  /// would. `sharing` is for whole operators.
  Placed spread_with_gaps(Schedule schedule, const std::vector<SharingOptions>& sharing,
                          Effort& effort);

 private:
  std::optional<TileChoice> confirmed(const Schedule& schedule, OperatorId op, double waits,
                                      std::uint64_t in_place_cost,
                                      const std::vector<TileOffer>& offers);

  const Workload& workload_;
  const Banks& banks_;
  TileMenus& menus_;
  TileOperatorBook operators_;
};

}  // namespace toolkit
