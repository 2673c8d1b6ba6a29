#include "core/copies/room_share.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace toolkit {

RoomShare share_room(std::uint64_t capacity, const std::vector<RoomClaim>& claims,
                     std::vector<const TileMenu*> menus) {
  RoomShare share{std::vector<bool>(claims.size()),
                  std::vector<std::uint64_t>(menus.size(), capacity), std::move(menus)};
  const auto reading = [&](std::size_t step, std::uint64_t less_room) {
    const TileMenu* menu = share.menus[step];
    return menu != nullptr
               ? static_cast<double>(menu->cost_within(share.free_bytes[step] - less_room))
               : 0;
  };
  std::vector<std::pair<double, std::size_t>> ranking;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    const RoomClaim& claim = claims[index];
    if (claim.size > capacity || claim.size == 0 || claim.first >= claim.end) continue;
    double saving = claim.cost;
    for (const std::size_t step : claim.readers) saving += reading(step, 0);
    ranking.emplace_back(-saving / static_cast<double>(claim.size * (claim.end - claim.first)),
                         index);
  }
  std::ranges::sort(ranking);
  for (const auto& [merit, index] : ranking) {
    const RoomClaim& claim = claims[index];
    const std::span free =
        std::span(share.free_bytes).subspan(claim.first, claim.end - claim.first);
    if (std::ranges::min(free) < claim.size) continue;
    double saving = claim.cost;
    for (std::size_t step = claim.first; step < claim.end; ++step) {
      const bool reads_it = std::ranges::count(claim.readers, step) != 0;
      saving += reading(step, 0) - (reads_it ? 0 : reading(step, claim.size));
    }
    if (saving <= 0) continue;
    share.is_granted[index] = true;
    for (std::uint64_t& bytes : free) bytes -= claim.size;
    for (const std::size_t step : claim.readers) share.menus[step] = nullptr;
  }
  for (std::size_t index = 0; index < claims.size(); ++index)
    share.cost += share.is_granted[index] ? 0 : claims[index].cost;
  for (std::size_t step = 0; step < share.menus.size(); ++step) share.cost += reading(step, 0);
  return share;
}

}  // namespace toolkit
