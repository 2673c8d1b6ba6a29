// The costs of programs and of single steps share these.
#pragma once

#include <algorithm>
#include <cstdint>

namespace toolkit {

inline constexpr std::uint64_t kCyclesForLoneByte = 6;

/// The result leaves room to add several such.
inline std::uint64_t scaled(std::uint64_t count, double factor) {
  return static_cast<std::uint64_t>(std::min(static_cast<double>(count) * factor, 0x1p60));
}

}  // namespace toolkit
