#include "core/search/ordering.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/order/search.hpp"

namespace toolkit {
namespace {

/// Returns a value for each tensor. A view has no bytes; its readers read its storage.
std::vector<order::Value> values_of(const Workload& workload, const Lowering& lowering,
                                    SubgraphId id, const SharingOptions& sharing) {
  std::vector<order::Value> values(sharing.storage.size());
  for (TensorId tensor = 0; tensor < std::ssize(values); ++tensor) {
    const BufferIndex index = lowering.program.find(BufferId::of({id, tensor}));
    if (index == kNoBuffer || sharing.storage[tensor] != tensor) continue;
    const Buffer& buffer = lowering.program.buffers[index];
    if (!buffer.permanent && !buffer.pinned && !lowering.timeline.uses[index].empty()) {
      values[tensor].size = align_up(buffer.size, workload.granule());
    }
  }
  for (const TensorId output : workload.graph.subgraphs[id].outputs) {
    values[sharing.storage[output]].kept = true;
  }
  return values;
}

/// `solved` holds the callees' solutions; their peaks count as the caller's own bytes.
order::Problem problem_of(const Workload& workload, const Lowering& lowering, SubgraphId id,
                          const SharingOptions& sharing,
                          const std::vector<order::Solution>& solved) {
  const Subgraph& subgraph = workload.graph.subgraphs[id];
  order::Problem problem{values_of(workload, lowering, id, sharing)};
  std::vector<order::TaskId> last_writer(subgraph.tensors.size(), -1);
  order::TaskId last_effect = -1;
  for (const OperatorId op_id : lowering.schedule.order[id]) {
    const Operator& op = subgraph.operators[op_id];
    const auto self = static_cast<order::TaskId>(problem.tasks.size());
    order::Task task{.own_bytes = arena_scratch_bytes(workload, {id, op_id}, 0)};
    const auto follow = [&](order::TaskId earlier) {
      if (earlier >= 0 && earlier != self) task.after.push_back(earlier);
    };
    for (const TensorId input : op.inputs) {
      if (input == kNoTensor) continue;
      task.reads.push_back(sharing.storage[input]);
      follow(last_writer[input]);
      // It may update the variable.
      if (subgraph.tensors[input].is_variable) last_writer[input] = self;
    }
    std::erase_if(task.reads, [&](TensorId value) { return problem.values[value].size == 0; });
    std::ranges::sort(task.reads);
    task.reads.erase(std::ranges::unique(task.reads).begin(), task.reads.end());
    for (const TensorId output : op.outputs) {
      if (problem.values[output].size != 0) task.writes.push_back(output);
      follow(std::exchange(last_writer[output], self));
    }
    if (op.kind().purity == Purity::effects) follow(std::exchange(last_effect, self));

    std::uint64_t callee_peak = 0;
    for (const SubgraphId callee : op.callees()) {
      callee_peak = std::max(callee_peak, solved[callee].peak);
    }
    task.own_bytes += callee_peak;
    for (const Reuse& reuse : sharing.reuses[op_id]) {
      task.savings.push_back({sharing.storage[reuse.input], reuse.saved_bytes});
      task.savings_add_up =
          reuse.kind != Reuse::Kind::in_place && reuse.kind != Reuse::Kind::overlap;
    }
    problem.tasks.push_back(std::move(task));
  }
  return problem;
}

order::Problem without_values(order::Problem problem, const std::vector<TensorId>& tensors) {
  const auto listed = [&](TensorId tensor) { return std::ranges::count(tensors, tensor) != 0; };
  for (const TensorId tensor : tensors) problem.values[tensor].size = 0;
  for (order::Task& task : problem.tasks) {
    std::erase_if(task.savings, [&](const order::Saving& saving) { return listed(saving.value); });
  }
  return problem;
}

/// The caller takes these outputs by rows, so they are never whole.
order::Problem without_outputs(order::Problem problem, const std::vector<TensorId>& streamed,
                               const Subgraph& entry, const std::vector<TensorId>& storage) {
  for (const TensorId output : streamed) problem.values[storage[output]].kept = false;
  for (const TensorId output : entry.outputs) {
    if (std::ranges::count(streamed, output) == 0) problem.values[storage[output]].kept = true;
  }
  for (order::Task& task : problem.tasks) {
    if (std::ranges::find_first_of(task.writes, streamed) != task.writes.end())
      task.savings.clear();
  }
  return without_values(std::move(problem), streamed);
}

}  // namespace

order::Problem without_streams(const Ordering& ordering, const Subgraph& entry,
                               const std::vector<TensorId>& inputs,
                               const std::vector<TensorId>& outputs) {
  return without_outputs(without_values(ordering.entry_problem, inputs), outputs, entry,
                         ordering.entry_storage);
}

std::uint64_t arena_scratch_bytes(const Workload& workload, OperatorRef op, std::int32_t rows) {
  std::uint64_t bytes = 0;
  for (const BufferRequest& request : workload.kernel(op).scratch) {
    bytes += align_up(request.size_for(rows), workload.granule());
  }
  if (workload.rules.external_scratch) bytes = 0;
  // Stored weights are copied for each call, and so take room as scratch does.
  if (workload.has_stored_weights(op))
    bytes += align_up(workload.kernel(op).weights->size, workload.granule());
  return bytes;
}

Ordering choose_order(const Workload& workload, const Lowering& lowering,
                      const std::vector<SharingOptions>& sharing, Effort& effort,
                      Reordering reordering) {
  // Pinned offsets are only right for the order that they were made for.
  const bool fixed =
      reordering == Reordering::none || workload.fixed_order || !workload.pinned.empty();
  Ordering ordering{lowering.schedule.order};
  std::vector<order::Solution> solved(workload.graph.subgraphs.size());
  std::size_t left = workload.reachable.size();
  for (const SubgraphId id : workload.reachable) {
    order::Problem problem = problem_of(workload, lowering, id, sharing[id], solved);
    Effort share = effort.part(1.0 / static_cast<double>(left--));
    order::Solution solution = fixed ? order::keep(problem) : order::search(problem, share);

    // The callees' peaks stood in for their bounds, and may be above them by this much.
    std::uint64_t unproven = 0;
    for (const OperatorId op : lowering.schedule.order[id]) {
      for (const SubgraphId callee : workload.graph[OperatorRef{id, op}].callees()) {
        unproven = std::max(unproven, solved[callee].peak - solved[callee].lower_bound);
      }
    }
    solution.lower_bound -= std::min(solution.lower_bound, unproven);
    std::ranges::transform(solution.sequence, ordering.order[id].begin(),
                           [&](order::TaskId task) { return lowering.schedule.order[id][task]; });
    ordering.only_order = ordering.only_order && (fixed || solution.only_order);
    solved[id] = std::move(solution);
    ordering.entry_problem = std::move(problem);  // The entry comes last.
  }
  ordering.lower_bound = solved[workload.entry].lower_bound;
  ordering.peak = solved[workload.entry].peak;
  ordering.entry_sequence = std::move(solved[workload.entry].sequence);
  ordering.entry_storage = sharing[workload.entry].storage;
  return ordering;
}

}  // namespace toolkit
