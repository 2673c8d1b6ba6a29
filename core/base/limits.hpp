// Input past these is refused. docs/reference/limits.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace toolkit::limits {

inline constexpr std::uint64_t kModelBytes = (std::uint64_t{1} << 31) - 1;
inline constexpr std::uint64_t kProfileBytes = 1 << 20;
inline constexpr std::uint64_t kPlanBytes = 256 << 20;
inline constexpr std::size_t kSubgraphs = 4096;
/// This limits steps too, with every call laid out.
inline constexpr std::size_t kOperators = 1'000'000;
inline constexpr std::size_t kTensors = 2'000'000;
inline constexpr std::size_t kRank = 16;
inline constexpr std::size_t kNesting = 32;
/// This is small enough that the sum over every buffer of a model fits 63 bits.
inline constexpr std::uint64_t kBufferBytes = std::uint64_t{1} << 40;
/// This limits a memory, and a data file.
inline constexpr std::uint64_t kRunBytes = std::uint64_t{1} << 32;
inline constexpr std::int32_t kTiledRows = 16384;  // A taller image is only run whole.
inline constexpr std::int64_t kTicks = 1 << 17;    // This limits a cascade's loop.
inline constexpr std::uint32_t kAlignment = 4096;
inline constexpr std::uint32_t kVariants = 16;  // No plugin is asked for more of one operator.
inline constexpr std::uint32_t kChannelMultiple = 1024;

}  // namespace toolkit::limits
