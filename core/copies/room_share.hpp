// Buffers and tiles compete for the cheapest memory. This shares it out, by load alone.
#pragma once

#include <cstdint>
#include <vector>

#include "core/copies/tile_menus.hpp"

namespace toolkit {

/// These bytes would lie in the cheapest memory during the steps [first, end).
struct RoomClaim {
  std::uint64_t size = 0;
  std::size_t first = 0;
  std::size_t end = 0;
  double cost = 0;                   // It adds this elsewhere, beside what `readers` add.
  std::vector<std::size_t> readers;  // These steps could then take it in tiles.
};

struct RoomShare {
  std::vector<bool> is_granted;  // Each claim has an entry.
  /// These two have an entry for each step. One whose image is granted has no menu.
  std::vector<std::uint64_t> free_bytes;
  std::vector<const TileMenu*> menus;
  double cost = 0;  // The other claims add this.
};

/// Grants first the claims that save most for their bytes and steps, unless one costs the tiles
/// beside it more than it saves. `menus` has an entry for each step, null but for the readers.
RoomShare share_room(std::uint64_t capacity, const std::vector<RoomClaim>& claims,
                     std::vector<const TileMenu*> menus);

}  // namespace toolkit
