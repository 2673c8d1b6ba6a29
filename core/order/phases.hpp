// Orders in which the tasks that can work side by side in one loop are consecutive.
//
// A task is a stage if it can run in a loop. It may share that loop with an earlier stage whose
// result it takes piece by piece. Any other task that it waits for puts it in a later phase.
#pragma once

#include <vector>

#include "core/order/problem.hpp"

namespace toolkit::order {

struct Piping {
  bool is_stage = false;
  std::vector<TaskId> piped;  // It takes the results of these stages piece by piece.
};

/// Returns orders by phase that differ from `sequence` and from each other. Within a phase, one
/// follows `sequence`, and one finishes short branches first. `pipings` has an entry for each task.
std::vector<Sequence> orders_by_phase(const Problem& problem, const std::vector<Piping>& pipings,
                                      const Sequence& sequence);

}  // namespace toolkit::order
