#include "core/search/memories.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <numeric>
#include <set>

#include "core/base/checked.hpp"
#include "core/cost/traffic.hpp"
#include "core/pack/solve.hpp"

namespace toolkit {
namespace {

std::uint64_t capacity_of(const Memory& memory) { return memory.capacity().value_or(UINT64_MAX); }

bool may_lie_in(std::uint32_t allowed, std::size_t memory) {
  return allowed == UINT32_MAX || has_memory(allowed, memory);
}

std::vector<std::size_t> cheapest_first(const std::vector<Memory>& memories) {
  std::vector<std::size_t> indices(memories.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, {}, [&](std::size_t i) { return memories[i].cost; });
  return indices;
}

/// These are buffers that are tied or pinned, and so go to one memory together.
struct Unit {
  std::vector<std::size_t> buffers;  // They are by BufferIndex.
  std::vector<std::size_t> packed;  // They are by index in the problem, which has no permanent one.
  Lifetime life;
  std::uint64_t size = 0;
  double traffic = 0;
  std::uint32_t memories = UINT32_MAX;
  /// This much is in the largest of the memories that are still to be filled and may have it.
  std::optional<std::uint64_t> room_later;
};

class Spreader {
 public:
  Spreader(const Workload& workload, const Lowering& lowering, const Packing& packing,
           std::span<const double> ranks)
      : workload_(workload),
        lowering_(lowering),
        buffers_(lowering.program.planned()),
        placement_(start_placement(lowering.program)),
        packing_(packing),
        offsets_(packing.buffers.size()),
        unit_of_packed_(packing.buffers.size()) {
    find_units(ranks);
  }

  Placement spread(Effort& effort) {
    const std::vector<Memory>& memories = workload_.profile.memories;
    const std::vector<std::size_t> ranking = cheapest_first(memories);
    Units rest(units_.size());
    std::iota(rest.begin(), rest.end(), 0);
    for (std::size_t rank = 0; rank < ranking.size() && !rest.empty(); ++rank) {
      const Units allowed = allowed_in(std::span(ranking).subspan(rank), rest);
      Effort share = effort.part(1.0 / static_cast<double>(ranking.size() - rank));
      const auto capacity = memories[ranking[rank]].capacity();
      const Units taken = capacity && rank + 1 < ranking.size() ? fill(allowed, *capacity, share)
                                                                : pack(allowed, {}, {}, share);
      for (const std::size_t unit : taken) {
        for (const std::size_t buffer : units_[unit].buffers) {
          placement_[buffer].memory = ranking[rank];
        }
      }
      rest = without(rest, taken);
    }
    return place(workload_, lowering_, packing_, offsets_, std::move(placement_));
  }

 private:
  using Units = std::vector<std::size_t>;  // They are sorted.

  static Units without(const Units& all, const Units& some) {
    Units rest;
    std::ranges::set_difference(all, some, std::back_inserter(rest));
    return rest;
  }

  /// Returns the units that may lie in the first of `memories`, and notes their room in the others.
  Units allowed_in(std::span<const std::size_t> memories, const Units& units) {
    Units allowed;
    for (const std::size_t index : units) {
      Unit& unit = units_[index];
      if (may_lie_in(unit.memories, memories.front())) allowed.push_back(index);
      unit.room_later.reset();
      for (const std::size_t later : memories.subspan(1)) {
        if (!may_lie_in(unit.memories, later)) continue;
        unit.room_later =
            std::max(unit.room_later.value_or(0), capacity_of(workload_.profile.memories[later]));
      }
    }
    return allowed;
  }

  void find_units(std::span<const double> ranks) {
    const std::vector<BufferIndex> groups = tied_groups(lowering_.program, packing_);
    const std::vector<std::uint64_t> traffic = buffer_traffic(workload_, lowering_.program);
    std::map<std::size_t, std::size_t> unit_of_root;
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
      const Buffer& buffer = buffers_[index];
      const auto [entry, added] = unit_of_root.try_emplace(groups[index], units_.size());
      Unit& unit = added ? units_.emplace_back() : units_[entry->second];
      unit.buffers.push_back(index);
      unit.life.include(lowering_.timeline.lifetimes[index].lower);
      unit.life.include(lowering_.timeline.lifetimes[index].upper - 1);
      unit.size = std::max(unit.size,
                           buffer.pinned.value_or(0) + align_up(buffer.size, workload_.granule()));
      unit.memories &= buffer.allowed_memories();
      unit.traffic += static_cast<double>(traffic[index]) * (ranks.empty() ? 1 : ranks[index]);
    }
    for (std::size_t i = 0; i < packing_.buffers.size(); ++i) {
      unit_of_packed_[i] = unit_of_root.at(groups[packing_.buffers[i]]);
      units_[unit_of_packed_[i]].packed.push_back(i);
    }
  }

  /// Returns the most that a unit adds above the packing: its over-read, or all of a permanent
  /// buffer.
  std::uint64_t bytes_above(const Units& units) const {
    std::uint64_t stacked = 0;
    std::uint64_t over_read = 0;
    for (const std::size_t unit : units) {
      for (const std::size_t index : units_[unit].buffers) {
        const Buffer& buffer = buffers_[index];
        over_read = std::max(over_read, align_up(buffer.over_read, workload_.granule()));
        if (!buffer.permanent) continue;
        stacked += align_up(buffer.size + buffer.over_read, workload_.granule()) +
                   (std::max(buffer.alignment, workload_.granule()) - workload_.granule());
      }
    }
    return stacked + over_read;
  }

  Units fill(const Units& candidates, std::uint64_t capacity, Effort& effort) {
    Units chosen = without(candidates, spill_excess(candidates, capacity));
    while (bytes_above(chosen) > capacity) chosen.pop_back();
    std::uint64_t room = capacity - bytes_above(chosen);
    Effort first = effort.part(0.7);
    Units taken = pack(chosen, {}, room, first);

    Units bound = candidates;
    std::erase_if(bound, [&](std::size_t unit) { return units_[unit].room_later.has_value(); });
    if (!std::ranges::includes(taken, bound)) {
      Effort second = effort.part(0.5);
      taken = pack(bound, {}, {}, second);
      room = capacity - std::min(capacity, bytes_above(taken));
    }

    // Spilling by load is coarse: some of the rest may still fit in the gaps.
    Units others = without(candidates, taken);
    std::erase_if(others, [&](std::size_t unit) {
      return units_[unit].packed.empty() || units_[unit].size > room;
    });
    Units all;
    std::ranges::merge(taken, others, std::back_inserter(all));
    if (others.empty() || bytes_above(all) > capacity - room) return taken;
    all.clear();
    std::ranges::merge(taken, pack(others, taken, room, effort), std::back_inserter(all));
    return all;
  }

  /// Sweeps over time, and wherever the load is above the capacity drops the least busy units.
  Units spill_excess(const Units& candidates, std::uint64_t capacity) const {
    std::map<std::int64_t, Units> born;
    for (const std::size_t unit : candidates) born[units_[unit].life.lower].push_back(unit);
    // They are keyed by the output's unit.
    std::multimap<std::size_t, const pack::Overlap*> overlaps;
    for (const pack::Overlap& overlap : packing_.problem.overlaps) {
      overlaps.emplace(unit_of_packed_[overlap.output], &overlap);
    }
    const auto merit = [&](std::size_t index) {
      const Unit& unit = units_[index];
      const bool must_stay = unit.size > unit.room_later.value_or(0) && unit.size <= capacity;
      return std::tuple(must_stay, unit.traffic / static_cast<double>(unit.size), index);
    };
    std::set<std::tuple<bool, double, std::size_t>> live;
    std::multimap<std::int64_t, std::size_t> deaths;
    std::uint64_t load = 0;
    const auto drop = [&](std::size_t unit) {
      load -= live.erase(merit(unit)) * units_[unit].size;
    };
    std::vector<const pack::Overlap*> open_overlaps;
    const auto overlapped_bytes = [&] {
      std::erase_if(open_overlaps, [&](const pack::Overlap* overlap) {
        return !live.contains(merit(unit_of_packed_[overlap->output])) ||
               !live.contains(merit(unit_of_packed_[overlap->input]));
      });
      if (open_overlaps.empty()) return std::uint64_t{0};
      const pack::Overlap& overlap = *open_overlaps.back();
      const auto& buffers = packing_.problem.buffers;
      return std::min(buffers[overlap.output].size - overlap.distance, buffers[overlap.input].size);
    };

    Units spilled;
    for (const auto& [moment, newborn] : born) {
      for (auto at = deaths.begin(); at != deaths.end() && at->first <= moment;
           at = deaths.erase(at)) {
        drop(at->second);
      }
      for (const std::size_t unit : newborn) {
        if (units_[unit].size > capacity) {
          spilled.push_back(unit);
          continue;
        }
        live.insert(merit(unit));
        for (auto [at, end] = overlaps.equal_range(unit); at != end; ++at)
          open_overlaps.push_back(at->second);
        deaths.emplace(units_[unit].life.upper, unit);
        load += units_[unit].size;
      }
      while (load - overlapped_bytes() > capacity) {
        drop(spilled.emplace_back(std::get<2>(*live.begin())));
      }
    }
    std::ranges::sort(spilled);
    return spilled;
  }

  /// Packs `units` around `settled`, and returns those that end within `room`.
  Units pack(const Units& units, const Units& settled, std::optional<std::uint64_t> room,
             Effort& effort) {
    pack::Problem problem;
    std::map<std::size_t, std::size_t> local;
    std::set<std::size_t> loose;
    for (const Units* list : {&units, &settled}) {
      for (const std::size_t unit : *list) {
        for (const std::size_t i : units_[unit].packed) {
          local[i] = problem.buffers.size();
          problem.buffers.push_back(packing_.problem.buffers[i]);
          if (list == &settled) problem.buffers.back().fixed_offset = offsets_[i];
          if (list == &units) loose.insert(i);
        }
      }
    }
    for (const pack::Tie& tie : packing_.problem.ties) {
      if (loose.contains(tie.buffer)) {
        problem.ties.push_back({local.at(tie.buffer), local.at(tie.base), tie.distance});
      }
    }
    for (const pack::Overlap& overlap : packing_.problem.overlaps) {
      if (local.contains(overlap.output) && local.contains(overlap.input)) {
        problem.overlaps.push_back(
            {local.at(overlap.output), local.at(overlap.input), overlap.distance});
      }
    }
    const pack::Offsets offsets = pack::solve(problem, {.capacity = room}, effort).offsets;

    Units fitted;
    for (const std::size_t unit : units) {
      std::uint64_t end = 0;
      for (const std::size_t i : units_[unit].packed) {
        offsets_[i] = offsets[local.at(i)];
        end = std::max(end, offsets_[i] + packing_.problem.buffers[i].size);
      }
      if (end <= room.value_or(end)) fitted.push_back(unit);
    }
    return fitted;
  }

  const Workload& workload_;
  const Lowering& lowering_;
  std::span<const Buffer> buffers_;
  Placement placement_;
  const Packing& packing_;
  pack::Offsets offsets_;
  std::vector<Unit> units_;
  std::vector<std::size_t> unit_of_packed_;
};

}  // namespace

std::vector<std::size_t> memories_for_all(const Workload& workload, const Program& program) {
  std::uint32_t allowed = UINT32_MAX;
  for (const Buffer& buffer : program.planned()) allowed &= buffer.allowed_memories();
  std::vector<std::size_t> memories = cheapest_first(workload.profile.memories);
  std::erase_if(memories, [&](std::size_t memory) { return !may_lie_in(allowed, memory); });
  return memories;
}

void move_to_one_memory(const Workload& workload, const std::vector<std::size_t>& candidates,
                        Placement& placement, std::uint64_t bytes) {
  const std::vector<Memory>& memories = workload.profile.memories;
  const std::size_t chosen = std::ranges::max(
      candidates, {}, [&](std::size_t i) { return std::min(capacity_of(memories[i]), bytes); });
  for (Address& address : placement.addresses) address.memory = chosen;
  std::swap(placement.memories.front(), placement.memories[chosen]);
}

std::vector<BufferIndex> tied_groups(const Program& program, const Packing& packing) {
  const std::span<const Buffer> buffers = program.planned();
  boost::disjoint_sets_with_storage<> sets(buffers.size());
  std::optional<std::size_t> pinned;
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    if (buffers[index].pinned) sets.union_set(index, std::exchange(pinned, index).value_or(index));
  }
  for (const pack::Tie& tie : packing.stacked_views) sets.union_set(tie.buffer, tie.base);
  for (const pack::Tie& tie : packing.problem.ties) {
    sets.union_set(packing.buffers[tie.buffer], packing.buffers[tie.base]);
  }
  std::vector<BufferIndex> groups(buffers.size());
  for (BufferIndex index = 0; index < groups.size(); ++index) groups[index] = sets.find_set(index);
  return groups;
}

Placement spread_over_memories(const Workload& workload, const Lowering& lowering,
                               const Packing& packing, Effort& effort,
                               std::span<const double> ranks) {
  return Spreader(workload, lowering, packing, ranks).spread(effort);
}

}  // namespace toolkit
