// A split tensor has its first rows, the head, in one buffer and the others, the tail, in a second.
//
// Each call finds all its rows in one of the two. So the tail also starts with the last rows of the
// head that a later call needs, which are copied there once: the seam.
//
//   rows   0 1 2 3 4 5 6 7
//   head   0 1 2 3 4
//   tail         3 4 5 6 7     for a reader whose window is 3 rows high
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/lower/schedule.hpp"
#include "core/program/program.hpp"

namespace toolkit {

struct SplitShape {
  std::int32_t tail_row = 0;   // The tail starts with this row.
  std::int64_t seam_tick = 0;  // The turn that completes the head starts then.
  /// Each stage that touches the tensor turns to the tail with the band that starts at this row.
  std::map<OperatorId, std::int32_t> switch_rows;
};

/// For the output of an operator of the entry. Returns nothing unless only stages touch it, all by
/// rows, and a band of the writer ends at `head_rows`.
std::optional<SplitShape> shape_of_split(const Workload& workload, const Schedule& schedule,
                                         OperatorId writer, std::int32_t head_rows);

/// Returns the buffer of a tensor's tail, and cuts `head` down, if the schedule splits it. Throws
/// an InputError if that cannot be done.
std::optional<Buffer> cut_off_tail(const Workload& workload, const Schedule& schedule,
                                   Buffer& head);

/// Gives the views of split tensors their tails, and adds the copies of their seams.
void add_splits(const Workload& workload, const Schedule& schedule, Program& program);

}  // namespace toolkit
