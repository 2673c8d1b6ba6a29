// A cascade whose rings fit the cheapest memory keeps whole tensors out of the others. This
// chooses cascades with that in their price.
#pragma once

#include <cstdint>
#include <vector>

#include "core/copies/banks.hpp"
#include "core/copies/tile_menus.hpp"
#include "core/search/segments.hpp"

namespace toolkit {

/// Returns for each limit on the load the cascades with the least price, if there are any, and if
/// no limit before it has the same. `order` is the entry's, which the segments follow. A limit
/// below the least load stands for that.
std::vector<std::vector<Cascade>> cascades_for_memories(const Workload& workload,
                                                        const std::vector<OperatorId>& order,
                                                        const Segments& segments,
                                                        const std::vector<std::uint64_t>& limits,
                                                        const Banks& banks, TileMenus& menus);

}  // namespace toolkit
