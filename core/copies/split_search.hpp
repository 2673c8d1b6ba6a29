// This takes the first rows of a tensor back into the cheapest memory, so that only the excess lies
// in a costlier one.
#pragma once

#include <optional>
#include <vector>

#include "core/copies/banks.hpp"
#include "core/search/arena_search.hpp"

namespace toolkit {

/// Returns the entry's operators whose outputs lie whole in a costlier memory, the largest first.
/// `sharing` is for whole operators.
std::vector<OperatorId> writers_to_split(const Workload& workload, const Placed& placed,
                                         const std::vector<SharingOptions>& sharing);

/// Leaves out all tiles, and packs the fast memory as low as it can, so that its gaps are large.
Placed compacted(const Workload& workload, const Placed& placed, const Banks& banks,
                 const std::vector<SharingOptions>& sharing, Effort& effort);

/// Gives that output's head the largest gap in the fast memory, and packs its old memory again. The
/// steps of its lifetime lose their tiles. Returns nothing if it cannot be split, or only to no
/// use.
std::optional<Placed> with_split(const Workload& workload, const Placed& placed, OperatorId writer,
                                 const Banks& banks, const std::vector<SharingOptions>& sharing,
                                 Effort& effort);

}  // namespace toolkit
