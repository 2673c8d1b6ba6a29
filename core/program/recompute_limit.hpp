// This is the range of --max-recompute, wherever the factor comes from.
#pragma once

namespace toolkit {

inline constexpr int kHighestRecompute = 100;

inline bool is_recompute_limit(double factor) { return factor >= 1 && factor <= kHighestRecompute; }

}  // namespace toolkit
