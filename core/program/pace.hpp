// How many rows are done at each tick of a loop's clock. A turn of the loop lasts some ticks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/graph/row_range.hpp"

namespace toolkit {

/// From tick `start`, `rows` rows in every `ticks` ticks, up to `height`.
struct Pace {
  std::int64_t rows = 1;
  std::int64_t ticks = 1;
  std::int64_t start = 0;
  std::int32_t height = 0;
  /// Rows wait until so many are due, and are then made together. The first burst has `lead` fewer.
  std::int32_t burst = 1;
  std::int32_t lead = 0;

  std::int32_t done_at(std::int64_t tick) const {
    std::int64_t due = (tick - start) * rows / ticks;
    if (burst != 1 && due > 0) due -= (due + lead) % burst;
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(due, 0, height));
  }
  /// The first tick at which `count` rows are done.
  std::int64_t tick_of(std::int64_t count) const {
    if (burst != 1) count += (burst - (count + lead) % burst) % burst;
    return start + (count * ticks + rows - 1) / rows;
  }
  RowRange rows_in(std::int64_t turn, std::int32_t ticks_per_turn) const {
    return {done_at(turn * ticks_per_turn), done_at((turn + 1) * ticks_per_turn)};
  }
  /// No turn makes more rows than this.
  std::int32_t most_rows_in(std::int32_t ticks_per_turn) const {
    const std::int64_t due = (ticks_per_turn * rows + ticks - 1) / ticks;
    return static_cast<std::int32_t>(
        std::min<std::int64_t>((due + burst - 1) / burst * burst, height));
  }
  bool operator==(const Pace&) const = default;
};

}  // namespace toolkit
