#include "core/copies/split_search.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "core/copies/copy_packing.hpp"
#include "core/copies/gaps.hpp"
#include "core/cost/copy_costs.hpp"
#include "core/lower/splits.hpp"
#include "core/pack/solve.hpp"
#include "core/search/row_access.hpp"

namespace toolkit {
namespace {

/// A split must take this part of its tensor out of the costlier memory.
constexpr std::int32_t kLeastHeadPart = 8;
/// A head leaves this part of its gap to the tiles that it displaces.
constexpr std::uint64_t kPartForTiles = 8;

/// A stage may not write on what it reads as a whole step may, and the fast memory stays as it is.
bool shares_fast_bytes(const Workload& workload, const Placed& placed, OperatorId id,
                       const Banks& banks) {
  const Program& program = placed.lowering->program;
  const auto bytes_of = [&](TensorId tensor) -> std::pair<std::uint64_t, std::uint64_t> {
    const BufferIndex index = program.find(BufferId::of({workload.entry, tensor}));
    if (index == kNoBuffer || placed.placement[index].memory != banks.fast) return {};
    return {placed.placement[index].offset,
            placed.placement[index].offset + program.buffers[index].size};
  };
  const Operator& op = workload.graph[OperatorRef{workload.entry, id}];
  const auto written = bytes_of(op.outputs[0]);
  return std::ranges::any_of(op.inputs, [&](TensorId input) {
    const auto read = bytes_of(input);
    return read.first < written.second && written.first < read.second;
  });
}

/// Makes a whole step a cascade of its own, whose first band stays within `head_rows` of the
/// tensor.
bool run_by_bands(const Workload& workload, OperatorId op, bool writes, std::int32_t head_rows,
                  Schedule& schedule) {
  const std::optional<RowAccess> access = row_access(workload, {workload.entry, op});
  if (!access || workload.kernel({workload.entry, op}).is_asynchronous) return false;
  const std::vector<RowRange>& reads = access->reads;
  const auto height = static_cast<std::int32_t>(reads.size());
  const auto passes_head = [&](RowRange read) { return !read.empty() && read.end > head_rows; };
  const std::int32_t band =
      writes ? head_rows
             : static_cast<std::int32_t>(std::ranges::find_if(reads, passes_head) - reads.begin());
  if (band == 0) return false;
  const std::vector<OperatorId>& order = schedule.order[workload.entry];
  const auto is_later = [&](const Cascade& other) {
    return std::ranges::find(order, other.stages.front().op) > std::ranges::find(order, op);
  };
  schedule.cascades.insert(std::ranges::find_if(schedule.cascades, is_later),
                           {.stages = {{op, {.height = height}}},
                            .ticks_per_turn = band,
                            .turns = (height + band - 1) / band});
  return true;
}

/// Returns the most rows up to `most` after which a band of the writer ends.
std::int32_t rows_of_head(const Schedule& schedule, OperatorId writer, std::int32_t most) {
  for (const Cascade& cascade : schedule.cascades) {
    const auto stage = std::ranges::find(cascade.stages, writer, &Stage::op);
    if (stage == cascade.stages.end()) continue;
    for (const RowRange rows : rows_of_calls(stage->pace, cascade.turns, cascade.ticks_per_turn)) {
      if (rows.end > most) return rows.first;
    }
  }
  return most;
}

/// Returns whether there were any.
bool drop_tiles_within(Lifetime life, const Lowering& lowering, Schedule& schedule, Gaps& gaps) {
  const std::size_t before = schedule.tiles.size();
  for (std::size_t step = life.first_step(); step < life.end_step(); ++step) {
    const OperatorRef op = lowering.timeline.steps[step];
    if (op.subgraph == lowering.program.entry && schedule.tiles.erase(op.op) != 0)
      gaps.remove(BufferId::of_tiles(op));
  }
  return schedule.tiles.size() != before;
}

void pack_memory_again(const Workload& workload, std::size_t memory,
                       const std::vector<SharingOptions>& sharing, Effort& effort, Placed& placed) {
  const Packing packing = packing_with_copies(workload, *placed.lowering, sharing);
  pack::Problem problem;
  pack::Offsets offsets;
  std::map<std::size_t, std::size_t> local;
  for (std::size_t i = 0; i < packing.buffers.size(); ++i) {
    offsets.push_back(placed.placement[packing.buffers[i]].offset);
    if (placed.placement[packing.buffers[i]].memory != memory) continue;
    local[i] = problem.buffers.size();
    problem.buffers.push_back(packing.problem.buffers[i]);
  }
  for (const auto& [buffer, base, distance] : packing.problem.ties) {
    if (local.contains(buffer) && local.contains(base))
      problem.ties.push_back({local[buffer], local[base], distance});
  }
  for (const auto& [output, input, distance] : packing.problem.overlaps) {
    if (local.contains(output) && local.contains(input))
      problem.overlaps.push_back({local[output], local[input], distance});
  }
  const pack::Offsets found = pack::solve(problem, {}, effort).offsets;
  for (const auto& [in_packing, in_problem] : local) offsets[in_packing] = found[in_problem];
  placed.placement =
      place(workload, *placed.lowering, packing, offsets, std::move(placed.placement));
}

}  // namespace

std::vector<OperatorId> writers_to_split(const Workload& workload, const Placed& placed,
                                         const std::vector<SharingOptions>& sharing) {
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  const Program& program = placed.lowering->program;
  const std::vector<TensorId>& storage = sharing[workload.entry].storage;
  std::vector<OperatorId> writers = placed.lowering->schedule.order[workload.entry];
  std::erase_if(writers, [&](OperatorId op) {
    if (entry.operators[op].outputs.size() != 1) return true;
    const TensorId tensor = entry.operators[op].outputs[0];
    const BufferIndex index = program.find(BufferId::of({workload.entry, tensor}));
    if (index == kNoBuffer || !has_rows(entry.tensors[tensor])) return true;
    const Buffer& buffer = program.buffers[index];
    return buffer.role != Role::activation || buffer.memories ||
           buffer.size != entry.tensors[tensor].size() ||
           waits_per_byte(workload.profile, placed.placement[index].memory) == 0 ||
           std::ranges::count(storage, tensor) != 1;
  });
  std::ranges::stable_sort(writers, std::greater{}, [&](OperatorId op) {
    return entry.tensors[entry.operators[op].outputs[0]].size();
  });
  return writers;
}

Placed compacted(const Workload& workload, const Placed& placed, const Banks& banks,
                 const std::vector<SharingOptions>& sharing, Effort& effort) {
  Schedule schedule = placed.lowering->schedule;
  schedule.tiles.clear();
  Placed compact = Gaps(workload, placed, banks).with(std::move(schedule));
  pack_memory_again(workload, banks.fast, sharing, effort, compact);
  return compact;
}

std::optional<Placed> with_split(const Workload& workload, const Placed& placed, OperatorId writer,
                                 const Banks& banks, const std::vector<SharingOptions>& sharing,
                                 Effort& effort) {
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  const TensorRef tensor{workload.entry, entry.operators[writer].outputs[0]};
  const std::int32_t height = height_of(workload.graph[tensor]);
  const std::uint64_t bytes = row_bytes(workload.graph[tensor]);
  const BufferIndex index = placed.lowering->program.find(BufferId::of(tensor));
  const std::size_t memory = placed.placement[index].memory;
  const Lifetime life = placed.lowering->timeline.lifetimes[index];
  Buffer head = placed.lowering->program.buffers[index];
  Gaps gaps(workload, placed, banks);
  Schedule schedule = placed.lowering->schedule;
  const bool had_tiles = drop_tiles_within(life, *placed.lowering, schedule, gaps);
  const std::uint64_t gap = gaps.largest(head, life);
  const std::uint64_t room = had_tiles ? gap - gap / kPartForTiles : gap;
  const std::int32_t head_rows =
      rows_of_head(schedule, writer,
                   static_cast<std::int32_t>(std::min<std::uint64_t>(room / bytes, height - 1)));
  if (head_rows * kLeastHeadPart < height) return {};
  for (const OperatorId op : placed.lowering->schedule.order[workload.entry]) {
    if (op != writer && std::ranges::count(entry.operators[op].inputs, tensor.tensor) == 0)
      continue;
    if (schedule.band_rows(op) != 0) continue;
    if (!run_by_bands(workload, op, op == writer, head_rows, schedule) ||
        shares_fast_bytes(workload, placed, op, banks))
      return {};
    // A step that accumulates gets that buffer only now.
    gaps.leave_in({BufferId::Kind::accumulator, workload.entry, op}, memory);
  }
  const std::optional<SplitShape> shape = shape_of_split(workload, schedule, writer, head_rows);
  head.size = head_rows * bytes;
  if (!shape || shape->tail_row * kLeastHeadPart < height || !gaps.place(head, life)) return {};
  schedule.splits[writer] = head_rows;
  gaps.leave_in(BufferId::of_tail(tensor), memory);
  Placed split = gaps.with(std::move(schedule));
  pack_memory_again(workload, memory, sharing, effort, split);
  return split;
}

}  // namespace toolkit
