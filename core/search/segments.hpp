// These are the pieces from which a tiling is put together: whole steps, and candidate cascades.
#pragma once

#include <memory>
#include <vector>

#include "core/base/effort.hpp"
#include "core/search/ordering.hpp"

namespace toolkit {

inline constexpr std::size_t kLongestCascade = 96;

/// This is the entry subgraph's steps from `first`, up to the step that lists this segment.
struct Segment {
  std::size_t first = 0;
  std::shared_ptr<const Cascade> cascade;  // It is null for one step that runs whole.
  std::uint64_t load = 0;
  std::uint64_t load_without_overlap = 0;
  std::uint64_t added_cost = 0;
};

struct Segments {
  std::vector<std::vector<Segment>> by_last_step;
  std::uint64_t lower_bound = 0;  // It means the same as in Tilings.
};

/// No call in a segment costs more than `longest_call`, unless no call of that step can cost less.
Segments find_segments(const Workload& workload, const Ordering& ordering,
                       const std::vector<TensorId>& streamed, std::uint64_t longest_call,
                       Effort& effort);

/// A cascade over the steps [first, end) needs about `bound` bytes, at least.
struct Stretch {
  std::size_t first = 0;
  std::size_t end = 0;
  std::uint64_t bound = 0;
};

/// This designs the cascades of one order as they are asked for, and as small as it can.
class SegmentSupply {
 public:
  virtual ~SegmentSupply() = default;

  /// Returns the segments of one step each.
  virtual Segments single_steps() = 0;
  /// Returns the stretches from `first` that may have a cascade with a load of at most `limit`.
  virtual std::vector<Stretch> stretches_from(std::size_t first, std::uint64_t limit) = 0;
  /// Returns its cascades whose load is below `ceiling`.
  virtual std::vector<Segment> tight_cascades(const Stretch& stretch, std::uint64_t ceiling) = 0;
};

/// The arguments are those of find_segments(), and must outlive the result.
std::unique_ptr<SegmentSupply> supply_segments(const Workload& workload, const Ordering& ordering,
                                               const std::vector<TensorId>& streamed,
                                               std::uint64_t longest_call, Effort& effort);

}  // namespace toolkit
