#include "core/restore/restore_plan.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/lower/loop_homes.hpp"
#include "core/lower/memory_needs.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/verify/verifier.hpp"

namespace toolkit {
namespace {

Placement restore_placement(const Workload& workload, const StoredPlan& stored,
                            Lowering& lowering) {
  Program& program = lowering.program;
  Placement placement = start_placement(program);
  std::vector<PlacedBy> placed_by(program.planned_count, PlacedBy::nobody_yet);
  for (BufferIndex index = 0; index < program.planned_count; ++index) {
    Buffer& buffer = program.buffers[index];
    const auto found = stored.addresses.find(buffer.id);
    if (found == stored.addresses.end()) continue;
    const StoredAddress& address = found->second;
    if (address.offset != buffer.pinned.value_or(address.offset)) {
      throw InputError("the plan moves ", describe(workload, buffer.id), ", which the model pins");
    }
    if (address.memory >= workload.profile.memories.size()) {
      throw InputError(describe(workload, buffer.id), " is in a memory that the profile lacks");
    }
    if (address.size.value_or(buffer.size) < buffer.size) {
      throw InputError(describe(workload, buffer.id), " has ", counted(*address.size, "byte"),
                       " in the plan, but needs ", grouped(buffer.size));
    }
    placement[index] = {address.memory, address.offset};
    placed_by[index] = PlacedBy::plan;
    if (!stored.memories) buffer.in_arena = true;  // A model file's offsets are all in the arena.
  }
  if (!stored.memories) {
    runtime_of(workload).place_the_rest(workload, stored, lowering, placed_by, placement);
  }
  if (const auto left = std::ranges::find(placed_by, PlacedBy::nobody_yet);
      left != placed_by.end()) {
    throw InputError("the plan leaves out ",
                     describe(workload, program.buffers[left - placed_by.begin()].id));
  }
  if (stored.memories) {
    placement.memories = *stored.memories;
    placement.memories.resize(workload.profile.memories.size());
  } else {
    close_arena(workload, program, placement);
  }
  return placement;
}

}  // namespace

void check_order(const Workload& workload, const StoredPlan& stored) {
  const Order& order = stored.schedule.order;
  for (const SubgraphId id : workload.reachable) {
    if (!workload.runtime.skips_unused_operators &&
        order[id].size() != workload.graph.subgraphs[id].operators.size()) {
      throw InputError("the plan leaves out operators of subgraph ", id);
    }
    // The order of a model file's plan is what the runtime makes of it, so it needs no such check.
    if (stored.memories && workload.fixed_order && order[id] != (*workload.fixed_order)[id]) {
      throw InputError(workload.runtime.name, " runs subgraph ", id, " in another order");
    }
  }
}

RestoredPlan restore_plan(Workload workload, const StoredPlan& stored) {
  check_runtime_can_allocate(workload);
  if (stored.record) {
    // The kernels' masks count the memories of the profile that they were asked under.
    if (has_memory_needs(workload) &&
        !std::ranges::equal(workload.profile.memories, stored.record->profile.memories, {},
                            &Memory::name, &Memory::name)) {
      throw InputError("the plan is for other memories than those of ",
                       printable(workload.profile.name));
    }
    workload.profile.memories = stored.record->profile.memories;
  } else if (!stored.rewritten) {
    workload.profile.alignment = 1;  // Only the kernels' own needs bind another tool.
  }
  if (stored.rewritten) {
    workload.warnings.emplace_back(
        "the offsets changed after Toolkit wrote them, so its record of them is ignored");
  }
  // A model file does not say in which memory its arena lies.
  if (!stored.memories) workload.profile.copies.unpin_edges();
  check_order(workload, stored);
  Schedule schedule = stored.schedule;
  // Earlier releases gave each tensor of a loop's subgraphs a buffer.
  schedule.copies_loop_values = std::ranges::any_of(
      find_loop_homes(workload),
      [&](const auto& home) { return stored.addresses.contains(BufferId::of(home.first)); });
  Lowering lowering = lower(workload, std::move(schedule));
  Placement placement = restore_placement(workload, stored, lowering);
  std::vector<Fault> faults = verify(workload, lowering.program, placement);
  return {assemble_plan(std::move(workload), std::move(lowering), std::move(placement)),
          std::move(faults)};
}

}  // namespace toolkit
