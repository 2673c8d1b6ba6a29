#include "core/order/phases.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <tuple>
#include <utility>

#include "core/order/flow.hpp"

namespace toolkit::order {
namespace {

/// Stages have the odd phases. Each task is as early as it can be, except that one which reads
/// nothing, such as the unpacking of weights, stands just before its first use.
std::vector<std::int32_t> phases_of(const Flow& flow, const std::vector<Piping>& pipings) {
  std::vector<std::int32_t> phases(flow.tasks.size());
  const auto is_source = [&](TaskId id) {
    return flow.tasks[id].reads.empty() && flow.tasks[id].after.empty() && !pipings[id].is_stage;
  };
  for (TaskId id = 0; id < std::ssize(phases); ++id) {
    const Piping& piping = pipings[id];
    std::int32_t& phase = phases[id];
    for (const TaskId earlier : flow.tasks[id].after) {
      const bool waits = piping.is_stage && std::ranges::count(piping.piped, earlier) == 0;
      phase = std::max(phase, phases[earlier] + (waits ? 1 : 0));
    }
    if ((phase % 2 == 1) != piping.is_stage) ++phase;
  }
  for (TaskId id = 0; id < std::ssize(phases); ++id) {
    if (!is_source(id) || flow.successors[id].empty()) continue;
    phases[id] = INT32_MAX;
    for (const TaskId later : flow.successors[id])
      phases[id] = std::min(phases[id], phases[later] / 2 * 2);
  }
  return phases;
}

/// Returns for each task the longest chain of tasks that waits for it.
std::vector<std::int32_t> depths_of(const Flow& flow) {
  std::vector<std::int32_t> depths(flow.tasks.size());
  for (auto id = static_cast<TaskId>(depths.size()); id-- > 0;) {
    for (const TaskId later : flow.successors[id])
      depths[id] = std::max(depths[id], depths[later] + 1);
  }
  return depths;
}

/// Of the tasks that are ready, it always takes the one with the lowest rank.
template <class Rank>
Sequence by_rank(const Flow& flow, Rank rank_of) {
  std::set<std::pair<decltype(rank_of(0)), TaskId>> ready;
  std::vector<std::size_t> awaited(flow.tasks.size());
  for (TaskId id = 0; id < std::ssize(awaited); ++id) {
    awaited[id] = flow.tasks[id].after.size();
    if (awaited[id] == 0) ready.emplace(rank_of(id), id);
  }
  Sequence sequence;
  while (!ready.empty()) {
    sequence.push_back(ready.extract(ready.begin()).value().second);
    for (const TaskId later : flow.successors[sequence.back()]) {
      if (--awaited[later] == 0) ready.emplace(rank_of(later), later);
    }
  }
  return sequence;
}

}  // namespace

std::vector<Sequence> orders_by_phase(const Problem& problem, const std::vector<Piping>& pipings,
                                      const Sequence& sequence) {
  const Flow flow(problem);
  const std::vector<std::int32_t> phases = phases_of(flow, pipings);
  const std::vector<std::int32_t> depths = depths_of(flow);
  std::vector<std::size_t> steps(sequence.size());
  for (std::size_t step = 0; step < sequence.size(); ++step) steps[sequence[step]] = step;

  std::vector<Sequence> orders{
      by_rank(flow, [&](TaskId id) { return std::pair(phases[id], steps[id]); }),
      by_rank(flow, [&](TaskId id) { return std::tuple(phases[id], depths[id], steps[id]); })};
  if (orders[0] == orders[1]) orders.pop_back();
  std::erase(orders, sequence);
  return orders;
}

}  // namespace toolkit::order
