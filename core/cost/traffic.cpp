#include "core/cost/traffic.hpp"

#include "core/cost/each_run_statement.hpp"
#include "core/graph/geometry.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {
namespace {

/// How often the operator reads each byte of input 0.
std::uint64_t reads_per_byte(const Subgraph& subgraph, const Operator& op) {
  if (op.kind().access != Access::window) return 1;
  const auto [rows, columns] = window_of(subgraph, op);
  const auto along = [](const WindowAxis& axis) {
    return std::clamp<std::int64_t>(axis.taps * axis.output / std::max<std::int64_t>(axis.input, 1),
                                    1, 64);
  };
  return along(rows) * along(columns);
}

void add_saved_rows(const Program& program, const Loop& loop, std::vector<std::uint64_t>& traffic) {
  for (const Band* band : statements_of_kind<Band>(loop.body)) {
    const SavedRows* rows = saved_rows_of(*band);
    if (rows == nullptr) continue;
    for (const BufferIndex buffer : {rows->store, rows->ring.buffer}) {
      if (program.is_planned(buffer))
        traffic[buffer] += rows->bytes() * runs_of(band->pace, loop.ticks_per_turn);
    }
  }
}

}  // namespace

std::uint64_t runs_of(const Pace& pace, std::int32_t ticks_per_turn) {
  const std::int64_t busy_turns =
      (pace.tick_of(pace.height) - pace.tick_of(1)) / ticks_per_turn + 1;
  const std::int32_t bursts = (pace.height + pace.lead + pace.burst - 1) / pace.burst;
  return std::clamp<std::int64_t>(busy_turns, 1, std::max(bursts, 1));
}

const SavedRows* saved_rows_of(const Band& band) {
  if (band.body.size() != 1) return nullptr;
  if (const auto* rows = std::get_if<Save>(&band.body[0].is)) return rows;
  return std::get_if<Restore>(&band.body[0].is);
}

std::vector<Traffic> step_traffic(const Workload& workload, const Program& program,
                                  const Step& step) {
  std::vector<Traffic> traffic;
  const auto count = [&](BufferIndex index, std::uint64_t times) {
    if (!program.is_planned(index)) return;
    const Buffer& buffer = program.buffers[index];
    // Every row of a tensor passes through its ring.
    const bool rows = buffer.id.kind == BufferId::Kind::tensor && buffer.role != Role::constant;
    traffic.push_back(
        {index, times * (rows ? workload.graph[buffer.id.tensor()].size() : buffer.size)});
  };
  const Subgraph& subgraph = workload.graph.subgraphs[step.op.subgraph];
  const Operator& op = workload.graph[step.op];
  const KernelChoice& kernel = workload.kernel(step.op);
  if (workload.runtime.shares && !op.inputs.empty() && kernel.inputs[0].allows(TK_SHARE_VIEW) &&
      !step.inputs[0].is_ring() && std::ranges::none_of(step.outputs, &View::is_ring)) {
    return traffic;
  }
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    count(step.inputs[i].buffer, i == 0 ? reads_per_byte(subgraph, op) : 1);
  }
  for (const View& output : step.outputs) count(output.buffer, 1);
  if (step.accumulator != kNoBuffer) {
    count(step.accumulator, std::uint64_t{2} * height_of(subgraph.tensors[op.inputs[0]]));
  }
  // Scratch is reused as the output is made, so it sees at least the output's traffic.
  const std::uint64_t output = op.outputs.empty() ? 0 : subgraph.tensors[op.outputs[0]].size();
  for (const BufferIndex scratch : step.scratch) {
    if (scratch == kNoBuffer) continue;
    count(scratch, 2 * std::max<std::uint64_t>(output / program.buffers[scratch].size, 1));
  }
  for (const BufferIndex kept : step.persistent) count(kept, 1);
  return traffic;
}

std::vector<std::uint64_t> buffer_traffic(const Workload& workload, const Program& program) {
  std::vector<std::uint64_t> traffic(program.planned_count);
  each_run_statement(program, program.entry, [&](const Statement& statement) {
    if (const auto* loop = std::get_if<Loop>(&statement.is))
      add_saved_rows(program, *loop, traffic);
    const Step* step = as_step(statement);
    if (step == nullptr) return;
    for (const auto& [index, bytes] : step_traffic(workload, program, *step)) {
      const Buffer& buffer = program.buffers[index];
      // A run reads a variable once and writes it once.
      const bool is_variable = buffer.id.kind == BufferId::Kind::resource;
      traffic[index] = is_variable ? 2 * buffer.size : traffic[index] + bytes;
    }
  });
  return traffic;
}

}  // namespace toolkit
