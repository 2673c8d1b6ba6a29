// These are the constants that turn a layer's sums into outputs. See docs/reference/kernels/dsp.md.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace toolkit::plugins::tuned {

/// This is an output channel, as the portable kernels compute it.
struct Channel {
  std::int64_t bias = 0;       // It has the input's offset folded in.
  std::int64_t least_sum = 0;  // These two bound the sum, without the bias, over all inputs.
  std::int64_t most_sum = 0;
  std::int64_t multiplier = 0;
  std::int64_t shift = 0;
};

struct OutputRange {
  std::int64_t offset;
  std::int64_t least;
  std::int64_t most;
};

enum class Rounding {
  fitted,   // One multiply-add and one shift give the same steps as both roundings.
  level,    // As `fitted`, and the weights are scaled so that all shifts are kLevelShift.
  upward,   // It rounds twice. Negative results are clamped, so their halves may round up.
  outward,  // It rounds twice.
  lifted,   // As `outward`, and some factor is one half or more.
};

inline constexpr std::int64_t kLevelShift = 8;

enum class Sums {
  plain,
  mixed,     // Those of odd channels are 256 times too large.
  scalable,  // The weights are halfwords, and may be shifted left.
};

struct Rescaling {
  Rounding rounding = Rounding::fitted;
  /// All channels have one factor, so `ends` holds its words once.
  bool is_shared = false;
  std::vector<std::int64_t> starts;  // A channel's sum starts from this.
  /// Each channel has `words_in_end` of them. Shared and fitted, they are the multiplier, and the
  /// addends of even and odd channels.
  std::vector<std::int64_t> ends;
  std::vector<std::int64_t> scale_bits;  // A channel's sum and start are shifted left so far.
};

constexpr std::int64_t words_in_end(Rounding rounding) {
  return rounding == Rounding::lifted ? 3 : 2;
}

/// It returns nothing if mixed sums might not fit 32 bits.
std::optional<Rescaling> rescaling_of(const std::vector<Channel>& channels,
                                      const OutputRange& range, Sums sums);

}  // namespace toolkit::plugins::tuned
