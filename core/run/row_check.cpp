#include "core/run/row_check.hpp"

#include <algorithm>

#include "core/graph/rows.hpp"
#include "core/verify/definitions.hpp"

namespace toolkit {

RowCheck::RowCheck(const Plan& plan, Storage& storage, std::function<Span(BufferId)> expected)
    : plan_(plan), storage_(storage), expected_(std::move(expected)) {
  for (const Call* call : statements_of_kind<Call>(plan.program.main().body)) {
    for (std::size_t slot = 0; slot < call->inputs.size(); ++slot) {
      const View& input = call->inputs[slot];
      if (input.is_ring()) rings_[input.buffer].readers.emplace_back(call, slot);
    }
  }
}

/// It asks the verifier's geometry, so that real kernels put that to the test too.
std::int32_t RowCheck::next_row_read(const Step& step, std::size_t slot) {
  const Subgraph& subgraph = plan_.workload.graph.subgraphs[step.op.subgraph];
  const Operator& op = subgraph.operators[step.op.op];
  if (plan_.workload.kernel(step.op).rows == TK_ROWS_ACCUMULATE) return rows_done_[&step];
  const RowRange ahead{rows_done_[&step], height_of(subgraph.tensors[op.outputs[0]])};
  if (ahead.empty()) return INT32_MAX;
  const RowRange read = definition::rows_read(subgraph, op, slot, ahead).value_or(RowRange{0, 1});
  return read.empty() ? INT32_MAX : read.first;
}

void RowCheck::poison_dead_rows(const View& ring) {
  const RingUse& use = rings_[ring.buffer];
  std::int32_t end = use.written;
  for (const auto& [reader, slot] : use.readers) end = std::min(end, next_row_read(*reader, slot));
  const std::int32_t first =
      ring.slides ? storage_.top_of(ring) : std::max(0, use.written - ring.ring_rows);
  for (std::int32_t row = first; row < end; ++row) {
    std::ranges::fill(storage_.row_of(ring, row), kPoison);
  }
}

bool RowCheck::after(const StepRun& run) {
  const Workload& workload = plan_.workload;
  const View& output = run.step.outputs[0];
  const Span expected = expected_(plan_.program.buffers[output.buffer].id);
  rows_done_[&run.step] = run.rows.end;
  bool same = true;
  if (workload.kernel(run.step.op).rows == TK_ROWS_ACCUMULATE) {
    const TensorRef input{run.step.op.subgraph, workload.graph[run.step.op].inputs[0]};
    same = run.rows.end != height_of(workload.graph[input]) ||
           std::ranges::equal(storage_.bytes_of(output.buffer), expected);
  } else {
    rings_[output.buffer].written = run.rows.end;
    for (std::int32_t row = run.rows.first; row < run.rows.end && same; ++row) {
      same = std::ranges::equal(storage_.row_of(output.part_for(run.rows), row),
                                expected.subspan(row * output.row_bytes, output.row_bytes));
    }
  }
  for (const View& input : run.step.inputs) {
    if (input.is_ring()) poison_dead_rows(input);
  }
  return same;
}

}  // namespace toolkit
