#include "core/verify/verifier.hpp"

#include <set>

#include "core/program/first_value.hpp"
#include "core/verify/copies.hpp"
#include "core/verify/inline_step.hpp"
#include "core/verify/row_loop.hpp"
#include "core/verify/structure.hpp"
#include "core/verify/variable_order.hpp"
#include "core/verify/whole_call.hpp"

namespace toolkit {
namespace {

constexpr Actor kCopier{{}, "a copy"};

/// Returns the call with each split tensor in the part that holds it for these rows.
Call call_for(Call call, RowRange rows) {
  for (auto* views : {&call.inputs, &call.outputs}) {
    for (View& view : *views) view = view.part_for(rows);
  }
  return call;
}

class Player {
 public:
  Player(const Workload& workload, const Program& program, const Placement& placement)
      : workload_(workload),
        program_(program),
        playback_(workload, program, placement),
        labels_(playback_.labels),
        variable_order_(workload, playback_.faults) {
    check_addresses(workload, program, placement, playback_.faults);
  }

  std::vector<Fault> play() {
    check_pinned_edges(playback_);
    find_tensors_without_value();
    load();
    supply_inputs();
    // In emitted C the setup follows the inputs of the first run, so neither may lie on the other.
    expect_survivors();
    play_procedure(program_.entry);
    labels_.distrust_moves_up_to(labels_.last_move());
    expect_survivors();
    std::ranges::stable_sort(playback_.faults.list, {}, &Fault::kind);
    return std::move(playback_.faults.list);
  }

 private:
  const Subgraph& entry() const { return workload_.graph.subgraphs[workload_.entry]; }

  /// Whether the buffer is the home of something that has its value before a run starts.
  bool is_lasting(BufferIndex index) const {
    using enum BufferId::Kind;
    const BufferId id = program_.buffers[index].id;
    if (id.kind == weights) return id.slot == 0;
    if (id.kind != tensor) return id.kind == persistent || id.kind == resource;
    const Tensor& content = workload_.graph[id.tensor()];
    return id.slot == 0 && (content.is_variable || content.is_constant());
  }

  void expect_survivors() {
    const auto expect = [&](BufferIndex index, Value value) {
      labels_.expect(labels_.whole(index), value, {{}, "the next run"}, Fault::Kind::later_run);
    };
    for (BufferIndex index = 0; index < program_.buffers.size(); ++index) {
      if (is_lasting(index)) expect(index, playback_.value_of(program_.buffers[index].id));
    }
    for (const auto& [buffer, input] : inputs_) {
      if (workload_.rules.keep_inputs) expect(buffer, playback_.value_of(input));
    }
  }

  bool needs_fill(BufferIndex index) const {
    return is_lasting(index) && program_.is_planned(index) &&
           program_.buffers[index].id.kind != BufferId::Kind::persistent;
  }

  void find_tensors_without_value() {
    for (const SubgraphId id : workload_.reachable) {
      const Subgraph& subgraph = workload_.graph.subgraphs[id];
      const std::vector<OperatorId> producer = producers(subgraph);
      for (TensorId tensor = 0; tensor < std::ssize(producer); ++tensor) {
        const Tensor& content = subgraph.tensors[tensor];
        if (producer[tensor] < 0 && !content.is_constant() && !content.is_variable &&
            content.type != ElementType::resource) {
          playback_.value_of(TensorRef{id, tensor}) = kAnything;
        }
      }
      for (const TensorId input : subgraph.inputs) {
        playback_.value_of(TensorRef{id, input}) = kUnwritten;
      }
    }
    for (BufferIndex index = 0; index < program_.planned_count; ++index) {
      if (program_.buffers[index].pinned && workload_.runtime.pins_what_it_cannot_place)
        labels_.mark_workspace(index);
    }
  }

  /// Labels what is there before the first run: flash, what kernels set up, and what the setup
  /// fills.
  void load() {
    std::vector<const Fill*> fills(program_.buffers.size());
    for (const Fill* fill : statements_of_kind<Fill>(program_.setup)) {
      const BufferIndex index = fill->buffer;
      if (std::exchange(fills[index], fill) != nullptr || !needs_fill(index)) {
        playback_.faults.corruption("the setup has a fill too many for ", labels_.name(index));
      }
    }
    for (BufferIndex index = 0; index < program_.buffers.size(); ++index) {
      const Buffer& buffer = program_.buffers[index];
      if (!is_lasting(index)) continue;
      playback_.value_of(buffer.id) = labels_.load(index);
      if (!needs_fill(index)) continue;
      const FirstValue first = first_value(workload_, buffer.id);
      const Fill* fill = fills[index];
      if (fill == nullptr || fill->data != first.data || fill->byte != first.fill) {
        playback_.faults.corruption(labels_.name(index), " is not given its first value");
      }
    }
  }

  void supply_inputs() {
    for (std::size_t i = 0; i < entry().inputs.size(); ++i) {
      const TensorRef input{workload_.entry, entry().inputs[i]};
      const View& view = program_.main().inputs[i];
      if (!view.exists() && workload_.rules.stream_input) continue;
      const BufferIndex buffer = playback_.whole(input, view);
      if (buffer == kNoBuffer) continue;
      const bool is_own = program_.buffers[buffer].id == BufferId::of(input);
      playback_.value_of(input) = is_own ? labels_.load(buffer) : playback_.write(buffer, {});
      inputs_.emplace_back(buffer, input);
    }
    // The caller fills them in any order, those that nothing reads too.
    for (const auto& [buffer, input] : inputs_) {
      playback_.read(buffer, playback_.value_of(input), {{}, "the run"});
    }
  }

  void play_procedure(SubgraphId id) {
    const Subgraph& subgraph = workload_.graph.subgraphs[id];
    const Procedure& procedure = program_.procedures.at(id);
    // What an earlier run of this procedure made is of no use to this one.
    for (const Operator& op : subgraph.operators) {
      for (const TensorId output : op.outputs) {
        const Tensor& content = subgraph.tensors[output];
        if (content.is_variable || content.type == ElementType::resource) continue;
        playback_.value_of(TensorRef{id, output}) = kUnwritten;
      }
    }
    std::vector<OperatorId> played;
    for (const Statement& statement : procedure.body) play(statement, played);
    labels_.expect_no_moves();
    for (std::size_t i = 0; i < subgraph.outputs.size(); ++i) {
      const TensorRef output{id, subgraph.outputs[i]};
      if (id == program_.entry && written_outputs_.contains(i)) {
        if (written_outputs_.count(i) == 1 && !procedure.outputs[i].exists()) continue;
        playback_.faults.corruption("the caller gets ", describe(workload_.graph, output),
                                    " twice");
      }
      playback_.read(playback_.whole(output, procedure.outputs[i]), playback_.value_of(output), {});
    }
    check_each_ran_once(id, played);
    check_order_of_empty_tensors(id, played);
    variable_order_.check(id, played);
  }

  void play(const Statement& statement, std::vector<OperatorId>& played) {
    if (const Step* step = as_step(statement)) played.push_back(step->op.op);
    std::visit(Overloaded{
                   [&](const Call& call) { play_whole_call(playback_, call); },
                   [&](const Inline& step) {
                     labels_.expect_no_moves();
                     play_inline_step(
                         playback_, step, [&](SubgraphId id) { play_procedure(id); },
                         variable_order_.uses_of(step.op));
                   },
                   [&](const Copy& copy) { play_copy(playback_, copy, kCopier); },
                   [&](const Wait& wait) { labels_.finish_move(wait.channel, kCopier); },
                   [&](const Loop& loop) { play_loop(loop, played); },
                   [](const auto& /*not_well_formed_here*/) {},
               },
               statement.is);
  }

  /// It stops at the first faulty turn, since every later one would repeat the fault.
  void play_loop(const Loop& loop, std::vector<OperatorId>& played) {
    const std::size_t faults = playback_.faults.found();
    const auto is_sound = [&] { return playback_.faults.found() == faults; };
    RowLoop rows_loop(playback_);
    for (std::int64_t turn = 0; turn < loop.turns && is_sound(); ++turn) {
      for (const Statement& outer : loop.body) {
        const Band& band = std::get<Band>(outer.is);
        const RowRange rows = band.pace.rows_in(turn, loop.ticks_per_turn);
        if (rows.empty()) continue;
        for (const Statement& statement : band.body) {
          std::visit(Overloaded{
                         [&](const Call& call) {
                           if (rows_loop.play(call_for(call, rows), rows))
                             played.push_back(call.op.op);
                         },
                         [&](const Read& read) { rows_loop.play(read, rows); },
                         [&](const Write& write) {
                           if (rows_loop.play(write, rows)) written_outputs_.insert(write.output);
                         },
                         [&](const Slide& slide) { rows_loop.play(slide, rows); },
                         [&](const Save& saved) { rows_loop.play(saved, rows); },
                         [&](const Restore& saved) { rows_loop.play(saved); },
                         [&](const Copy& copy) { play_copy(playback_, copy, kCopier); },
                         [&](const Wait& wait) { labels_.finish_move(wait.channel, kCopier); },
                         [](const auto& /*not_well_formed_here*/) {},
                     },
                     statement.is);
        }
      }
    }
    if (is_sound()) rows_loop.finish(loop);
  }

  void check_each_ran_once(SubgraphId id, const std::vector<OperatorId>& played) {
    std::vector<std::size_t> runs(workload_.graph.subgraphs[id].operators.size());
    for (const OperatorId op : played) ++runs[op];
    for (OperatorId op = 0; op < std::ssize(runs); ++op) {
      if (runs[op] == 1 || (runs[op] == 0 && workload_.runtime.skips_unused_operators)) continue;
      playback_.faults.corruption(describe(workload_.graph, OperatorRef{id, op}),
                                  runs[op] == 0 ? " never runs" : " runs more than once");
    }
  }

  /// A handle has no bytes to label, but a runtime that interprets the model needs it made first.
  void check_order_of_empty_tensors(SubgraphId id, const std::vector<OperatorId>& played) {
    const Subgraph& subgraph = workload_.graph.subgraphs[id];
    std::map<TensorId, OperatorId> readers;
    for (const OperatorId op : played) {
      for (const TensorId output : subgraph.operators[op].outputs) {
        const auto reader = readers.find(output);
        if (reader == readers.end() || subgraph.tensors[output].is_variable) continue;
        playback_.faults.corruption(describe(workload_.graph, OperatorRef{id, reader->second}),
                                    " reads ", describe(workload_.graph, TensorRef{id, output}),
                                    " before anything writes it");
      }
      for (const TensorId input : subgraph.operators[op].inputs) {
        if (input != kNoTensor && subgraph.tensors[input].size() == 0) readers.emplace(input, op);
      }
    }
  }

  const Workload& workload_;
  const Program& program_;
  Playback playback_;
  Labels& labels_;
  VariableOrder variable_order_;
  std::vector<std::pair<BufferIndex, TensorRef>> inputs_;  // The caller supplies these whole.
  std::multiset<std::size_t> written_outputs_;             // It takes these by rows.
};

}  // namespace

std::vector<Fault> verify(const Workload& workload, const Program& program,
                          const Placement& placement) {
  if (Faults faults; !is_well_formed(workload, program, placement, faults)) return faults.list;
  return Player(workload, program, placement).play();
}

}  // namespace toolkit
