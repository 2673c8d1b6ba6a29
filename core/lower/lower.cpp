#include "core/lower/lower.hpp"

#include <iterator>
#include <map>
#include <set>

#include "core/base/error.hpp"
#include "core/graph/control_flow.hpp"
#include "core/graph/rows.hpp"
#include "core/lower/buffer_list.hpp"
#include "core/lower/copies.hpp"
#include "core/lower/splits.hpp"
#include "core/program/first_value.hpp"

namespace toolkit {
namespace {

constexpr std::int32_t kDeviceChannel = 0;

class Lowerer {
 public:
  Lowerer(const Workload& workload, const Schedule& schedule)
      : workload_(workload),
        graph_(workload.graph),
        schedule_(schedule),
        list_(list_buffers(workload, schedule)),
        once_subgraphs_(once_subgraphs(workload)) {}

  Program lower() {
    Program program{
        .planned_count = list_.planned_count, .setup = setup(), .entry = workload_.entry};
    for (const SubgraphId id : list_.called) program.procedures[id] = procedure(id);
    program.buffers = std::move(list_.buffers);
    return program;
  }

 private:
  Block setup() const {
    Block block;
    for (BufferIndex index = 0; index < list_.planned_count; ++index) {
      const Buffer& buffer = list_.buffers[index];
      if ((buffer.role != Role::state && buffer.role != Role::constant) ||
          buffer.id.kind == BufferId::Kind::persistent) {
        continue;
      }
      const FirstValue first = first_value(workload_, buffer.id);
      block.push_back({Fill{index, first.data, first.fill}});
    }
    return block;
  }

  /// `cascade` is that of the step which takes the view, if any.
  View view_of(TensorRef ref, const Cascade* cascade = nullptr) const {
    if (ref.tensor == kNoTensor) return {};
    const auto handle = workload_.resources.handles.find(ref);
    if (handle != workload_.resources.handles.end()) {
      return {list_.find(BufferId::of_variable(handle->second))};
    }
    View view{list_.find(BufferId::of(ref))};
    if (cascade == nullptr || !lies_in_rows(graph_[ref])) return view;
    view.row_bytes = row_bytes(graph_[ref]);
    if (const Ring* ring = cascade->ring_of(ref.tensor)) {
      view.slides = ring->slides;
      view.ring_rows = !ring->slides && ring->rows < height_of(graph_[ref]) ? ring->rows : 0;
    }
    return view;
  }

  std::vector<View> views_of(SubgraphId id, const std::vector<TensorId>& tensors,
                             const Cascade* cascade = nullptr) const {
    std::vector<View> views;
    views.reserve(tensors.size());
    for (const TensorId tensor : tensors) views.push_back(view_of({id, tensor}, cascade));
    return views;
  }

  Step step_of(OperatorRef ref, const Cascade* cascade = nullptr) const {
    const KernelChoice& kernel = workload_.kernel(ref);
    const auto requests = [&](BufferId::Kind kind, std::size_t count) {
      std::vector<BufferIndex> buffers;
      for (std::int32_t slot = 0; std::cmp_less(slot, count); ++slot) {
        buffers.push_back(list_.find({kind, ref.subgraph, ref.op, slot}));
      }
      return buffers;
    };
    return {ref,
            views_of(ref.subgraph, graph_[ref].inputs, cascade),
            views_of(ref.subgraph, graph_[ref].outputs, cascade),
            requests(BufferId::Kind::scratch, kernel.scratch.size()),
            requests(BufferId::Kind::persistent,
                     workload_.runtime.holds_kernel_state ? 0 : kernel.persistent.size()),
            list_.find({BufferId::Kind::accumulator, ref.subgraph, ref.op})};
  }

  Procedure procedure(SubgraphId id) const {
    const Subgraph& subgraph = graph_.subgraphs[id];
    Procedure procedure{views_of(id, subgraph.inputs), views_of(id, subgraph.outputs)};
    const std::vector<OperatorId>& order = schedule_.order[id];
    procedure.body.reserve(order.size());
    auto cascade = id == workload_.entry ? schedule_.cascades.begin() : schedule_.cascades.end();
    std::multiset<OperatorId> waits;  // Each stands after that operator.
    for (std::size_t at = 0; at < order.size();) {
      if (cascade != schedule_.cascades.end() && cascade->stages.front().op == order[at]) {
        for (const Stream& stream : cascade->streams) procedure.inputs[input_index(stream)] = {};
        procedure.body.push_back({loop_of(*cascade)});
        at += cascade++->stages.size();
      } else if (const OperatorRef ref{id, order[at++]}; is_run_by_host(graph_[ref])) {
        Inline step{step_of(ref)};
        step.body = body_of(step);
        procedure.body.push_back({std::move(step)});
      } else {
        Call call{step_of(ref)};
        if (workload_.kernel(ref).is_asynchronous) {
          call.channel = kDeviceChannel;
          waits.insert(last_before_wait(ref));
        }
        procedure.body.push_back({std::move(call)});
      }
      procedure.body.insert(procedure.body.end(), waits.erase(order[at - 1]),
                            {Wait{kDeviceChannel}});
    }
    for (const Write* write : statements_of_kind<Write>(procedure.body))
      procedure.outputs[write->output] = {};
    return procedure;
  }

  OperatorId last_before_wait(OperatorRef call) const {
    const auto later = schedule_.waits.find(call);
    return later == schedule_.waits.end() ? call.op : later->second;
  }

  std::size_t input_index(const Stream& stream) const {
    const std::vector<TensorId>& inputs = graph_.subgraphs[workload_.entry].inputs;
    const auto input = std::ranges::find(inputs, stream.tensor);
    if (input == inputs.end()) {
      throw InputError("the plan streams ",
                       describe(graph_, TensorRef{workload_.entry, stream.tensor}),
                       ", which is not an input");
    }
    return input - inputs.begin();
  }

  /// Returns the last stage that reads each tensor.
  std::map<TensorId, OperatorId> last_readers_of(const Cascade& cascade) const {
    std::map<TensorId, OperatorId> readers;
    for (const Stage& stage : cascade.stages) {
      for (const TensorId input : graph_[OperatorRef{workload_.entry, stage.op}].inputs)
        readers[input] = stage.op;
    }
    return readers;
  }

  Loop loop_of(const Cascade& cascade) const {
    Loop loop{cascade.turns, cascade.ticks_per_turn};
    const std::map<TensorId, OperatorId> last_readers = last_readers_of(cascade);
    std::map<OperatorId, Block> saves;  // They follow that operator.
    const auto add_band = [&](const Pace& pace, TensorId written, Statement work) {
      Band band{pace};
      const Ring* ring = cascade.ring_of(written);
      const View view = view_of({workload_.entry, written}, &cascade);
      if (ring != nullptr && ring->is_saved() && last_readers.contains(written)) {
        const SavedRows rows{view, list_.find(BufferId::of_saved_rows({workload_.entry, written})),
                             ring->kept_rows};
        Pace longer = pace;
        longer.height = ring->saved_until;
        loop.body.push_back({Band{longer, {{Restore{rows}}}}});
        saves[last_readers.at(written)].push_back({Band{longer, {{Save{rows}}}}});
        loop.locals.push_back(view.buffer);
      } else if (view.slides) {
        band.body.push_back({Slide{view, ring->kept_rows}});
      }
      band.body.push_back(std::move(work));
      loop.body.push_back({std::move(band)});
    };
    for (const Stream& stream : cascade.streams) {
      add_band(stream.pace, stream.tensor,
               {Read{input_index(stream), view_of({workload_.entry, stream.tensor}, &cascade)}});
    }
    for (const Stage& stage : cascade.stages) {
      const OperatorRef ref{workload_.entry, stage.op};
      const TensorId output = graph_[ref].outputs[0];
      add_band(stage.pace, output, {Call{step_of(ref, &cascade)}});
      add_writes(cascade, stage, loop);
      std::ranges::move(saves[stage.op], std::back_inserter(loop.body));
      if (const Ring* ring = cascade.ring_of(output); ring != nullptr && !ring->carried) {
        loop.locals.push_back(list_.find(BufferId::of({workload_.entry, output})));
      }
    }
    return loop;
  }

  /// An output that lies in a ring goes to the caller as soon as its rows are made.
  void add_writes(const Cascade& cascade, const Stage& stage, Loop& loop) const {
    const TensorId made = graph_[OperatorRef{workload_.entry, stage.op}].outputs[0];
    if (!workload_.rules.stream_output || cascade.ring_of(made) == nullptr) return;
    const std::vector<TensorId>& outputs = graph_.subgraphs[workload_.entry].outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] != made) continue;
      loop.body.push_back(
          {Band{stage.pace, {{Write{i, view_of({workload_.entry, made}, &cascade)}}}}});
    }
  }

  /// A handle is passed without a copy, since both sides have its variable's buffer. So is a loop's
  /// value that stays in its home.
  void copy(std::span<const View> from, std::span<const View> to, Block& block) const {
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
      if (from[i].exists() && to[i].exists() && from[i].buffer != to[i].buffer &&
          list_.buffers[to[i].buffer].role != Role::constant) {
        block.push_back({Copy{from[i].buffer, to[i].buffer}});
      }
    }
  }

  std::vector<View> results_of(SubgraphId id) const {
    return views_of(id, graph_.subgraphs[id].outputs);
  }

  Block run(SubgraphId callee, std::span<const View> arguments,
            std::span<const View> destinations) const {
    Block block;
    copy(arguments, views_of(callee, graph_.subgraphs[callee].inputs), block);
    block.push_back({Run{callee}});
    copy(results_of(callee), destinations, block);
    return block;
  }

  Block body_of(const Step& step) const {
    const std::span inputs(step.inputs);
    const std::vector<SubgraphId> callees = graph_[step.op].callees();
    const auto first = [](std::span<const View> views) {
      return views.empty() ? kNoBuffer : views.front().buffer;
    };
    Block body;
    switch (graph_[step.op].code) {
      case OpCode::IF:
        body.push_back({If{first(inputs), run(callees[0], inputs.subspan(1), step.outputs),
                           run(callees[1], inputs.subspan(1), step.outputs)}});
        break;
      case OpCode::WHILE:
        copy(inputs, step.outputs, body);
        body.push_back({While{run(callees[0], step.outputs, {}), first(results_of(callees[0])),
                              run(callees[1], step.outputs, step.outputs)}});
        break;
      case OpCode::CALL_ONCE: {
        const auto index = std::ranges::find(once_subgraphs_, callees[0]) - once_subgraphs_.begin();
        body.push_back({Once{static_cast<std::int32_t>(1 + index), run(callees[0], {}, {})}});
        break;
      }
      case OpCode::READ_VARIABLE:
        copy(inputs.first(1), step.outputs, body);
        break;
      case OpCode::ASSIGN_VARIABLE:
        copy(inputs.subspan(1, 1), inputs.first(1), body);
        break;
      default:
        break;
    }
    return body;
  }

  const Workload& workload_;
  const Graph& graph_;
  const Schedule& schedule_;
  BufferList list_;
  std::vector<SubgraphId> once_subgraphs_;
};

}  // namespace

Lowering lower(const Workload& workload, Schedule schedule) {
  Program program = Lowerer(workload, schedule).lower();
  add_splits(workload, schedule, program);
  add_copies(workload, schedule, program);
  Timeline timeline = timeline_of(program);
  return {std::move(schedule), std::move(program), std::move(timeline)};
}

Schedule stored_schedule(const Workload& workload) {
  return {workload.fixed_order ? *workload.fixed_order : stored_order(workload.graph)};
}

}  // namespace toolkit
