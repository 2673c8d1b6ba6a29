#include "core/restore/host_plan.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/error.hpp"
#include "core/driver/make_workload.hpp"
#include "core/plan/occupancy.hpp"
#include "core/runtimes/planned_model.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/verify/verifier.hpp"

namespace toolkit {
namespace {

Workload host_workload(const Plan& stored, Profile profile, const PluginCatalog& plugins) {
  profile.alignment = 1;  // Only the kernels' own needs bind the stored offsets.
  profile.copies = {};
  profile.memories.clear();
  for (const Memory& memory : stored.workload.profile.memories) {
    profile.memories.push_back({memory.name});
  }
  return make_workload(stored.workload.graph, Target(std::move(profile), plugins, kNative), {});
}

bool shares_as_freely(const KernelChoice& host, const KernelChoice& stored) {
  return std::ranges::equal(
      host.inputs, stored.inputs, [](const OperandNeeds& has, const OperandNeeds& had) {
        return (had.sharing & ~has.sharing) == 0 &&
               (!had.allows(TK_SHARE_TRAIL) || has.overlap_distance <= had.overlap_distance);
      });
}

class HostPlacer {
 public:
  HostPlacer(const Plan& stored, Workload workload) : stored_(stored) {
    const Graph& graph = workload.graph;
    // Copies between layouts renumber the operators, but not the tensors.
    same_operators_ = std::ranges::equal(graph.subgraphs, stored.workload.graph.subgraphs, {},
                                         &Subgraph::operators, &Subgraph::operators);
    Lowering lowering = lower(
        workload, {.order = same_operators_ ? with_every_operator(stored.schedule.order, graph)
                                            : stored_order(graph),
                   .copies_loop_values = true});
    plan_ = {std::move(lowering), std::move(workload)};
    plan_.placement = start_placement(plan_.program);
    take_stored_offsets();
  }

  /// Moves as little as it can: nothing, then the outputs of kernels that share less than the
  /// stored plan's did, then one of any two buffers that are alive in the same bytes.
  HostPlan place() {
    std::vector<Fault> faults = close_and_verify();
    for (const bool every_overlap : {false, true}) {
      if (faults.empty()) break;
      move_overlapping(every_overlap);
      faults = close_and_verify();
    }
    if (!faults.empty()) throw TargetError(faults.front().message);
    const auto kept = static_cast<std::size_t>(
        std::ranges::count(plan_.program.planned(), true, &Buffer::in_arena));
    const std::size_t moved = plan_.program.planned_count - kept;
    Lowering lowering{std::move(plan_.schedule), std::move(plan_.program),
                      std::move(plan_.timeline)};
    return {
        assemble_plan(std::move(plan_.workload), std::move(lowering), std::move(plan_.placement)),
        kept, moved};
  }

 private:
  void take_stored_offsets() {
    std::map<BufferId, BufferIndex> rooms;
    for (BufferIndex index = 0; index < stored_.program.planned_count; ++index) {
      const Buffer& room = stored_.program.buffers[index];
      const bool is_scratch = room.id.kind == BufferId::Kind::scratch;
      if (room.in_arena &&
          (room.id.kind == BufferId::Kind::tensor || (is_scratch && same_operators_))) {
        rooms[room.id] = index;
      }
    }
    for (BufferIndex index = 0; index < plan_.program.planned_count; ++index) {
      Buffer& buffer = plan_.program.buffers[index];
      const auto room = rooms.find(buffer.id);
      buffer.in_arena = room != rooms.end() &&
                        stored_.program.buffers[room->second].size >= buffer.size &&
                        stored_.placement[room->second].offset % buffer.alignment == 0;
      if (buffer.in_arena) plan_.placement[index] = stored_.placement[room->second];
    }
  }

  void move_overlapping(bool every_overlap) {
    std::vector<Buffer>& buffers = plan_.program.buffers;
    const auto overlaps = overlapping_buffers(plan_);
    const auto move_if_it_overlaps = [&](BufferIndex index) {
      if (std::ranges::any_of(overlaps[index],
                              [&](BufferIndex i) { return buffers[i].in_arena; })) {
        buffers[index].in_arena = false;
      }
    };
    if (every_overlap) {
      for (BufferIndex index = overlaps.size(); index-- > 0;) move_if_it_overlaps(index);
      return;
    }
    if (!same_operators_) return;
    for (const OperatorRef step : plan_.timeline.steps) {
      if (shares_as_freely(plan_.workload.kernel(step), stored_.workload.kernel(step))) continue;
      for (const TensorId output : plan_.workload.graph[step].outputs) {
        const BufferIndex index = plan_.program.find(BufferId::of({step.subgraph, output}));
        if (index < overlaps.size()) move_if_it_overlaps(index);
      }
    }
  }

  /// The arena keeps its stored size, even where the host leaves part of it unused.
  std::vector<Fault> close_and_verify() {
    Placement& placement = plan_.placement;
    close_arena(plan_.workload, plan_.program, placement);
    for (std::size_t i = 0; i < placement.memories.size(); ++i) {
      MemoryUse& use = placement.memories[i];
      use.arena_bytes = std::max(use.arena_bytes, stored_.placement.memories[i].arena_bytes);
      use.total_bytes = use.arena_bytes;
    }
    for (BufferIndex index = 0; index < plan_.program.planned_count; ++index) {
      const Buffer& buffer = plan_.program.buffers[index];
      if (buffer.in_arena) continue;
      MemoryUse& use = placement.memories[placement[index].memory];
      placement[index].offset = align_up(use.total_bytes, buffer.alignment);
      use.total_bytes = placement[index].offset + buffer.size + buffer.over_read;
    }
    return verify(plan_.workload, plan_.program, placement);
  }

  const Plan& stored_;
  Plan plan_;
  bool same_operators_ = false;
};

}  // namespace

HostPlan plan_on_host(const Plan& stored, Profile profile, const PluginCatalog& plugins) {
  return HostPlacer(stored, host_workload(stored, std::move(profile), plugins)).place();
}

}  // namespace toolkit
