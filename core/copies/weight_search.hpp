// This chooses the weights that are copied to RAM, and those whose copies start early.
#pragma once

#include "core/copies/banks.hpp"
#include "core/search/arena_search.hpp"

namespace toolkit {

/// Gives the workload's kernels their blocks, where flash is slow and a block may fit.
void ask_weights_in_flash(Workload& workload, const Target& target, const Banks& banks);

/// Takes the copies that save most for their bytes first, as far as the fast memory has gaps.
Placed copy_weights_into_gaps(const Workload& workload, const Placed& placed, const Banks& banks);

}  // namespace toolkit
