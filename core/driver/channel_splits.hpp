// Chooses the blocks that may lower a plan's peak if they are split by channels.
#pragma once

#include <cstdint>
#include <vector>

#include "core/plan/plan.hpp"

namespace toolkit {

/// In a loop the parts' results must be joined in each turn, which then takes the most room. So
/// more parts would only add calls.
inline constexpr std::int32_t kPartsInLoop = 4;

/// Returns `rules` with each choice of splits that is worth planning. `plan` is the smallest for
/// `unfused`, which was made under those rules.
std::vector<Rules> with_channel_splits(const Rules& rules, const Workload& unfused,
                                       const Plan& plan);

}  // namespace toolkit
