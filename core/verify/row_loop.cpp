#include "core/verify/row_loop.hpp"

#include <utility>

#include "core/verify/copies.hpp"

namespace toolkit {
namespace {

TensorRef output_at(const Workload& workload, std::size_t index) {
  return {workload.entry, workload.graph.subgraphs[workload.entry].outputs[index]};
}

}  // namespace

template <class Visit>
void RowLoop::each_run(TensorRef tensor, const View& view, RowRange rows, const Actor& actor,
                       Visit visit) {
  if (rows.empty()) return;
  const std::uint64_t row_bytes = definition::as_rows(playback_.workload.graph[tensor])->row_bytes;
  const std::int32_t top = view.slides ? tops_[view.buffer] : view.first_row;
  bool fits = view.exists() && view.row_bytes == row_bytes && rows.first >= top &&
              (view.ring_rows == 0 || rows.end - rows.first <= view.ring_rows);
  for (std::int32_t row = rows.first; fits && row < rows.end;) {
    Extent run{view.buffer, view.offset_of(row, top), 0, row * row_bytes};
    for (; row < rows.end && view.offset_of(row, top) == run.offset + run.size; ++row) {
      run.size += row_bytes;
    }
    fits = run.offset + run.size <= playback_.program.buffers[view.buffer].size;
    if (fits) visit(run);
  }
  if (fits) return;
  playback_.faults.corruption("the buffer of ", describe(playback_.workload.graph, tensor),
                              " cannot hold rows [", rows.first, ", ", rows.end, ") for ",
                              labels_.name(actor));
}

void RowLoop::write_rows(TensorRef tensor, const View& view, RowRange rows, const Actor& writer) {
  Value& value = playback_.value_of(tensor);
  if (rows.first == 0) value = labels_.new_value();
  each_run(tensor, view, rows, writer,
           [&](const Extent& run) { labels_.write(run, value, writer); });
}

void RowLoop::read_rows(TensorRef tensor, const View& view, RowRange rows, const Actor& reader) {
  const auto maker = makers_.find(tensor);
  const bool early = maker != makers_.end() && rows.end > maker->second.done;
  const Value value = early ? kUnwritten : playback_.value_of(tensor);
  each_run(tensor, view, rows, reader,
           [&](const Extent& run) { labels_.expect(run, value, reader); });
}

bool RowLoop::advance(Maker& maker, RowRange rows, TensorRef made) {
  if (rows.first != maker.done || rows.end > maker.height) {
    playback_.faults.corruption("the loop makes rows [", rows.first, ", ", rows.end, ") of ",
                                describe(playback_.workload.graph, made), " when ", maker.done,
                                " of its ", maker.height, " are done");
    return false;
  }
  maker.done = rows.end;
  return true;
}

bool RowLoop::can_run_by_rows(const Call& call) {
  const Subgraph& subgraph = playback_.workload.graph.subgraphs[call.op.subgraph];
  const Operator& op = subgraph.operators[call.op.op];
  const auto wraps = [](const View& view) { return view.ring_rows != 0; };
  if (op.inputs.empty() || op.inputs[0] == kNoTensor || op.outputs.size() != 1) return false;
  const KernelChoice& kernel = playback_.workload.kernel(call.op);
  const Tensor& input = subgraph.tensors[op.inputs[0]];
  switch (kernel.rows) {
    case TK_ROWS_ACCUMULATE:
      return definition::as_image(input) && (kernel.takes_general_rows || input.shape.size() == 4);
    case TK_ROWS_BAND:
      if (std::ranges::any_of(call.inputs, wraps) || std::ranges::any_of(call.outputs, wraps)) {
        return false;
      }
      [[fallthrough]];
    case TK_ROWS_RING:
      return definition::has_independent_rows(subgraph, op) &&
             (kernel.takes_general_rows || definition::has_basic_rows(subgraph, op));
    default:
      return false;
  }
}

bool RowLoop::is_view_in_place(const Call& call) const {
  const View& from = call.inputs[0];
  const View& to = call.outputs[0];
  const std::vector<Buffer>& buffers = playback_.program.buffers;
  return playback_.workload.kernel(call.op).inputs[0].allows(TK_SHARE_VIEW) &&
         playback_.workload.graph[call.op].kind().access == Access::view && from.exists() &&
         to.exists() && !from.is_ring() && !to.is_ring() &&
         labels_.address_of(from.buffer) == labels_.address_of(to.buffer) &&
         buffers[from.buffer].size == buffers[to.buffer].size;
}

/// It writes first and reads after, since a kernel may do them in any order.
bool RowLoop::play(const Call& call, RowRange rows) {
  const Graph& graph = playback_.workload.graph;
  const Operator& op = graph[call.op];
  if (!playback_.check_claims(call, rows.end - rows.first)) return false;
  if (!can_run_by_rows(call)) {
    playback_.faults.corruption(describe(graph, call.op), " cannot run by rows as planned");
    return false;
  }
  const bool accumulates = playback_.workload.kernel(call.op).rows == TK_ROWS_ACCUMULATE;
  const TensorRef output{call.op.subgraph, op.outputs[0]};
  const TensorRef paced = accumulates ? TensorRef{call.op.subgraph, op.inputs[0]} : output;
  Maker& maker = makers_.try_emplace(output, graph[paced].shape[1]).first->second;
  if (!advance(maker, rows, output)) return false;

  const auto scratch = playback_.write_scratch(call);
  if (accumulates) {
    accumulate(call, maker, rows);
  } else if (is_view_in_place(call)) {
    playback_.value_of(output) = playback_.value_of({call.op.subgraph, op.inputs[0]});
  } else {
    write_rows(output, call.outputs[0], rows, {call.op});
  }
  read_inputs(call, rows);
  for (const auto& [buffer, value] : scratch) playback_.read(buffer, value, {call.op});
  playback_.read_persistent(call);
  read_copied_weights(playback_, call);
  check_tiles(playback_, call, rows);
  return rows.first == 0;
}

void RowLoop::accumulate(const Call& call, Maker& maker, RowRange rows) {
  const Actor actor{call.op};
  const BufferIndex sums =
      playback_.room_for({BufferId::Kind::accumulator, call.op.subgraph, call.op.op},
                         playback_.workload.kernel(call.op).accumulator_size, call.accumulator);
  if (sums != kNoBuffer && playback_.program.buffers[sums].alignment < alignof(std::int64_t)) {
    playback_.faults.add(Fault::Kind::alignment, labels_.name(sums), " lacks the alignment of 8");
  }
  if (rows.first != 0) playback_.read(sums, maker.sums, actor);
  maker.sums = playback_.write(sums, actor);

  const TensorRef output{call.op.subgraph, playback_.workload.graph[call.op].outputs[0]};
  const Value value = playback_.write(playback_.whole(output, call.outputs[0]), actor);
  playback_.value_of(output) = rows.end == maker.height ? value : kUnwritten;
  playback_.read(sums, maker.sums, actor);
}

void RowLoop::read_inputs(const Call& call, RowRange rows) {
  const Subgraph& subgraph = playback_.workload.graph.subgraphs[call.op.subgraph];
  const Operator& op = subgraph.operators[call.op.op];
  const bool accumulates = playback_.workload.kernel(call.op).rows == TK_ROWS_ACCUMULATE;
  for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
    if (op.inputs[slot] == kNoTensor) continue;
    const TensorRef input{call.op.subgraph, op.inputs[slot]};
    std::optional<RowRange> read;
    if (!accumulates) read = definition::rows_read(subgraph, op, slot, rows);
    if (accumulates && slot == 0) read = rows;
    if (read) {
      read_rows(input, call.inputs[slot], *read, {call.op});
    } else {
      const auto first = whole_inputs_.try_emplace({call.op.op, slot}, playback_.value_of(input));
      playback_.read(playback_.whole(input, call.inputs[slot]), first.first->second, {call.op});
    }
  }
}

void RowLoop::play(const Read& read, RowRange rows) {
  const Workload& workload = playback_.workload;
  const TensorRef input{workload.entry,
                        workload.graph.subgraphs[workload.entry].inputs[read.input]};
  const std::optional<definition::Image> image = definition::as_image(workload.graph[input]);
  const bool supplied = rows.first == 0 && playback_.value_of(input) != kUnwritten;
  if (!workload.rules.stream_input || !image || supplied) {
    playback_.faults.corruption(describe(workload.graph, input), " cannot be streamed as planned");
  } else if (advance(makers_.try_emplace(input, image->height).first->second, rows, input)) {
    write_rows(input, read.to, rows, {});
  }
}

bool RowLoop::play(const Write& write, RowRange rows) {
  const Workload& workload = playback_.workload;
  const TensorRef output = output_at(workload, write.output);
  const std::optional<definition::Image> image = definition::as_image(workload.graph[output]);
  if (!workload.rules.stream_output || !image || rows.end > image->height ||
      std::exchange(rows_written_[write.output], rows.end) != rows.first) {
    playback_.faults.corruption(describe(workload.graph, output), " cannot be streamed as planned");
    return false;
  }
  read_rows(output, write.from, rows, {{}, "the caller"});
  return rows.first == 0;
}

void RowLoop::play(const Slide& statement, RowRange rows) {
  const BufferIndex ring = statement.ring.buffer;
  std::int32_t& top = tops_[ring];
  const SlideMove move = slide(statement.ring, statement.kept_rows, top, rows.first);
  top = move.top;
  if (move.size == 0) return;
  const std::uint64_t size = playback_.program.buffers[ring].size;
  if (move.size > size || move.offset > size - move.size) {
    playback_.faults.corruption("the buffer of ", labels_.name(ring), " cannot hold rows [", top,
                                ", ", rows.first, ") for its slide");
    return;
  }
  labels_.move({ring, move.offset, move.size}, {ring, 0, move.size}, {{}, "a slide"});
}

void RowLoop::play(const Save& statement, RowRange rows) {
  const BufferIndex ring = statement.ring.buffer;
  std::int32_t& top = tops_[ring];
  const SlideMove move = save(statement.ring, statement.kept_rows, top, rows.end);
  const std::uint64_t room = playback_.program.buffers[ring].size / statement.ring.row_bytes;
  if (std::cmp_greater(move.top - top + statement.kept_rows, room)) {
    playback_.faults.corruption("the buffer of ", labels_.name(ring), " cannot hold rows [", top,
                                ", ", rows.end, ") for its save");
    return;
  }
  top = move.top;
  labels_.move({ring, move.offset, move.size}, {statement.store, 0, move.size}, {{}, "a save"});
}

void RowLoop::play(const Restore& statement) {
  labels_.move({statement.store, 0, statement.bytes()},
               {statement.ring.buffer, 0, statement.bytes()}, {{}, "a restore"});
}

void RowLoop::finish(const Loop& loop) {
  for (const auto& [tensor, maker] : makers_) {
    if (maker.done == maker.height) continue;
    playback_.faults.corruption("the loop ends after ", maker.done, " of the ", maker.height,
                                " rows for ", describe(playback_.workload.graph, tensor));
  }
  for (const auto& [index, rows] : rows_written_) {
    const TensorRef output = output_at(playback_.workload, index);
    if (rows == definition::as_image(playback_.workload.graph[output])->height) continue;
    playback_.faults.corruption("the caller gets only ", counted(rows, "row"), " of ",
                                describe(playback_.workload.graph, output));
  }
  // The statements of a band that never starts have not been checked.
  for (const Band* band : statements_of_kind<Band>(loop.body)) {
    if (band->pace.done_at(0) < band->pace.done_at(loop.turns * loop.ticks_per_turn)) continue;
    playback_.faults.corruption("a band of ", counted(band->pace.height, "row"), " never runs");
  }
}

}  // namespace toolkit
