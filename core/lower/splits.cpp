#include "core/lower/splits.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {
namespace {

/// Returns for each row of its pace the rows of the tensor that a stage reads. It returns none if
/// the stage reads the tensor whole.
std::vector<RowRange> rows_read_of(const Workload& workload, OperatorId id, TensorId tensor) {
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  const Operator& op = entry.operators[id];
  const bool accumulates = workload.kernel({workload.entry, id}).rows == TK_ROWS_ACCUMULATE;
  const std::vector<std::size_t> by_rows =
      accumulates ? std::vector<std::size_t>{0} : row_inputs(entry, op);
  for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
    if (op.inputs[slot] == tensor && std::ranges::count(by_rows, slot) == 0) return {};
  }
  if (!accumulates) return rows_read(entry, op);
  std::vector<RowRange> reads(height_of(entry.tensors[tensor]));
  for (std::int32_t row = 0; row < std::ssize(reads); ++row) reads[row] = {row, row + 1};
  return reads;
}

/// Returns the turn in which a stage makes that row.
std::int64_t turn_of_row(const Cascade& cascade, const Stage& stage, std::int32_t row) {
  return std::max<std::int64_t>(stage.pace.tick_of(row + 1) - 1, 0) / cascade.ticks_per_turn;
}

bool add_reader(const Cascade& cascade, const Stage& stage, const std::vector<RowRange>& reads,
                std::int32_t head_rows, SplitShape& shape) {
  if (std::ssize(reads) != stage.pace.height) return false;
  const auto passes_head = [&](RowRange read) { return !read.empty() && read.end > head_rows; };
  auto row = static_cast<std::int32_t>(std::ranges::find_if(reads, passes_head) - reads.begin());
  if (row < stage.pace.height)
    row = stage.pace.rows_in(turn_of_row(cascade, stage, row), cascade.ticks_per_turn).first;
  shape.switch_rows[stage.op] = row;
  for (; row < stage.pace.height; ++row) {
    if (!reads[row].empty()) shape.tail_row = std::min(shape.tail_row, reads[row].first);
  }
  return true;
}

void give_tail(Call& call, BufferIndex head, const View::Tail& tail) {
  for (auto* views : {&call.inputs, &call.outputs}) {
    for (View& view : *views) {
      if (view.buffer == head) view.tail = tail;
    }
  }
}

}  // namespace

std::optional<SplitShape> shape_of_split(const Workload& workload, const Schedule& schedule,
                                         OperatorId writer, std::int32_t head_rows) {
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  if (entry.operators[writer].outputs.size() != 1) return {};
  const TensorId tensor = entry.operators[writer].outputs[0];
  if (!has_rows(entry.tensors[tensor]) || head_rows >= height_of(entry.tensors[tensor]) ||
      std::ranges::count(entry.outputs, tensor) != 0 ||
      workload.kernel({workload.entry, writer}).rows == TK_ROWS_ACCUMULATE) {
    return {};
  }
  const auto reads = [&](const Operator& op) { return std::ranges::count(op.inputs, tensor) != 0; };
  SplitShape shape{head_rows};
  for (const Cascade& cascade : schedule.cascades) {
    if (cascade.ring_of(tensor) != nullptr) return {};
    for (const Stage& stage : cascade.stages) {
      if (stage.op == writer) {
        const std::int64_t turn = turn_of_row(cascade, stage, head_rows - 1);
        if (stage.pace.rows_in(turn, cascade.ticks_per_turn).end != head_rows) return {};
        shape.seam_tick = turn * cascade.ticks_per_turn;
        shape.switch_rows[writer] = head_rows;
      } else if (reads(entry.operators[stage.op]) &&
                 !add_reader(cascade, stage, rows_read_of(workload, stage.op, tensor), head_rows,
                             shape)) {
        return {};
      }
    }
  }
  const bool has_only_stages =
      std::ssize(shape.switch_rows) == 1 + std::ranges::count_if(entry.operators, reads);
  return has_only_stages ? std::optional(std::move(shape)) : std::nullopt;
}

std::optional<Buffer> cut_off_tail(const Workload& workload, const Schedule& schedule,
                                   Buffer& head) {
  if (head.id.subgraph != workload.entry) return {};
  for (const auto& [writer, head_rows] : schedule.splits) {
    if (std::ranges::count(workload.graph[OperatorRef{workload.entry, writer}].outputs,
                           head.id.index) == 0)
      continue;
    const std::optional<SplitShape> shape = shape_of_split(workload, schedule, writer, head_rows);
    if (!shape) {
      throw InputError("the plan cannot split ", describe(workload, head.id), " after ",
                       counted(head_rows, "row"));
    }
    const std::uint64_t bytes = row_bytes(workload.graph[head.id.tensor()]);
    Buffer tail = head;
    tail.id = BufferId::of_tail(head.id.tensor());
    tail.size -= shape->tail_row * bytes;
    head.size = head_rows * bytes;
    return tail;
  }
  return {};
}

void add_splits(const Workload& workload, const Schedule& schedule, Program& program) {
  for (const auto& [writer, head_rows] : schedule.splits) {
    const std::optional<SplitShape> shape = shape_of_split(workload, schedule, writer, head_rows);
    if (!shape) continue;
    const TensorRef tensor{workload.entry,
                           workload.graph[OperatorRef{workload.entry, writer}].outputs[0]};
    const BufferIndex head = program.find(BufferId::of(tensor));
    const BufferIndex tail = program.find(BufferId::of_tail(tensor));
    const Copy seam{
        .from = head, .to = tail, .skipped = shape->tail_row * row_bytes(workload.graph[tensor])};
    for (Statement& outer : program.procedures.at(workload.entry).body) {
      auto* loop = std::get_if<Loop>(&outer.is);
      if (loop == nullptr) continue;
      for (auto band = loop->body.begin(); band != loop->body.end(); ++band) {
        auto* call = std::get_if<Call>(&std::get<Band>(band->is).body.back().is);
        if (call == nullptr || !shape->switch_rows.contains(call->op.op)) continue;
        give_tail(*call, head, {tail, shape->tail_row, shape->switch_rows.at(call->op.op)});
        if (call->op.op == writer && shape->tail_row < head_rows)
          band = loop->body.insert(band + 1,
                                   {Band{{.start = shape->seam_tick, .height = 1}, {{seam}}}});
      }
    }
  }
}

}  // namespace toolkit
