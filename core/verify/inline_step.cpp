#include "core/verify/inline_step.hpp"

namespace toolkit {
namespace {

/// A whole tensor in a buffer. An absent one, an empty one and a handle have no buffer.
struct Held {
  TensorRef tensor;
  BufferIndex buffer = kNoBuffer;
};
using Operands = std::vector<Held>;

/// Such a loop does only what its statements say, so its values may stay where they are.
bool is_loop_that_shares(const Workload& workload, const Actor& actor) {
  return workload.runtime.shares_loop_values && actor.op &&
         workload.graph[*actor.op].code == OpCode::WHILE;
}

/// Both arms of a branch are played, one after the other, and a loop's body once. So whatever a
/// block that may not run has copied is forgotten at its end, and whatever is passed into or out of
/// it gets a new value. No later read can then lean on a label that only one path would leave.
/// Its variables must be intact on both sides of it, since another path passes over its writes.
class InlineStep {
 public:
  InlineStep(Playback& playback, const Inline& step, const ProcedurePlayer& play_procedure,
             const VariableOrder::Uses& variables)
      : playback_(playback),
        labels_(playback.labels),
        graph_(playback.workload.graph),
        step_(step),
        op_(graph_[step.op]),
        actor_{step.op},
        shares_values_(is_loop_that_shares(playback.workload, actor_)),
        play_procedure_(play_procedure),
        variables_(variables),
        inputs_(held(step.op.subgraph, op_.inputs, step.inputs)),
        outputs_(held(step.op.subgraph, op_.outputs, step.outputs)) {}

  void play() {
    read(inputs_);
    const auto scratch = playback_.write_scratch(step_);
    switch (op_.code) {
      case OpCode::IF:
        play_if();
        break;
      case OpCode::WHILE:
        play_while();
        break;
      case OpCode::CALL_ONCE:
        play_once();
        break;
      default:
        play_variable();
    }
    // Any other runtime may read the inputs at any time while the step lasts.
    if (!shares_values_) read(inputs_);
    read(outputs_);
    for (const auto& [buffer, value] : scratch) playback_.read(buffer, value, actor_);
    playback_.read_persistent(step_);
  }

 private:
  Operands held(SubgraphId subgraph, const std::vector<TensorId>& ids,
                const std::vector<View>& views) {
    Operands operands;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      operands.push_back({{subgraph, ids[i]}, playback_.whole({subgraph, ids[i]}, views[i])});
    }
    return operands;
  }

  void read(const Operands& operands) {
    for (const auto& [tensor, buffer] : operands) {
      if (buffer != kNoBuffer) playback_.read(buffer, playback_.value_of(tensor), actor_);
    }
  }

  bool is_writable(const Held& operand) const {
    return operand.buffer != kNoBuffer && !graph_[operand.tensor].is_constant();
  }

  void renew(const Operands& operands) {
    for (const Held& operand : operands) {
      if (!is_writable(operand)) continue;
      playback_.value_of(operand.tensor) = playback_.write(operand.buffer, actor_);
    }
  }

  void expect_start(BufferIndex buffer, BufferIndex source, Value value) {
    const std::uint64_t size = std::min(labels_.whole(buffer).size, labels_.whole(source).size);
    labels_.expect({buffer, 0, size}, value, actor_);
  }

  /// Checks that `to` holds the values of `from`, and gives it new ones.
  void take_over(std::span<const Held> from, const Operands& to) {
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
      if (from[i].buffer == kNoBuffer || !is_writable(to[i])) continue;
      expect_start(to[i].buffer, from[i].buffer, playback_.value_of(from[i].tensor));
    }
    renew(to);
  }

  bool stays_in_place(const Held& one, const Held& other) const {
    return shares_values_ && one.buffer != kNoBuffer && one.buffer == other.buffer;
  }

  /// Does as take_over(), but an input in the buffer of its argument keeps that value.
  void pass(std::span<const Held> arguments, const Operands& inputs) {
    Operands copied = inputs;
    for (std::size_t i = 0; i < std::min(arguments.size(), inputs.size()); ++i) {
      if (!stays_in_place(arguments[i], inputs[i]) || !is_writable(inputs[i])) continue;
      playback_.value_of(inputs[i].tensor) = playback_.value_of(arguments[i].tensor);
      copied[i].buffer = kNoBuffer;
    }
    take_over(arguments, copied);
  }

  /// A callee must leave the outputs alone, but for those in which it has its results.
  void read_outputs_beside(const Operands& results) {
    Operands others = outputs_;
    for (std::size_t i = 0; i < std::min(results.size(), others.size()); ++i) {
      if (stays_in_place(results[i], others[i])) others[i].buffer = kNoBuffer;
    }
    read(others);
  }

  void report_mismatch() {
    playback_.faults.corruption("the program does not do what ", labels_.name(actor_), " does");
  }

  /// Plays the copies, and passes every other statement to `other`.
  template <class Other>
  void play_block(const Block& block, Other other) {
    for (const Statement& statement : block) {
      if (const auto* copy = std::get_if<Copy>(&statement.is)) {
        play_copy(playback_, *copy, actor_);
      } else if (const auto* wait = std::get_if<Wait>(&statement.is)) {
        labels_.finish_move(wait->channel, actor_);
      } else {
        labels_.expect_no_moves();
        other(statement);
      }
    }
    labels_.expect_no_moves();
  }

  /// For a block that must hold one statement of this kind, and copies around it.
  template <class Kind, class Play>
  void play_around(const Block& block, Play play) {
    std::size_t count = 0;
    play_block(block, [&](const Statement& statement) {
      const auto* one = std::get_if<Kind>(&statement.is);
      if (one == nullptr || count++ != 0) return report_mismatch();
      play(*one);
    });
    if (count == 0) report_mismatch();
  }

  void read_variables() {
    for (const auto& [id, writes] : variables_) {
      playback_.read(playback_.program.find(id), playback_.value_of(id), actor_);
    }
  }

  /// Plays a block that may not run, and that runs `callee` on `arguments`. Then calls `finish`
  /// with the callee's results.
  template <class Finish>
  void play_callee(const Block& block, SubgraphId callee, std::span<const Held> arguments,
                   Finish finish) {
    const std::size_t last_move = labels_.last_move();
    read_variables();
    Operands results;
    play_around<Run>(block, [&](const Run& run) {
      if (run.subgraph != callee) return report_mismatch();
      const Procedure& procedure = playback_.program.procedures.at(callee);
      const Subgraph& subgraph = graph_.subgraphs[callee];
      pass(arguments, held(callee, subgraph.inputs, procedure.inputs));
      play_procedure_(callee);
      results = held(callee, subgraph.outputs, procedure.outputs);
      read_outputs_beside(results);
    });
    finish(results);
    labels_.forget_moves_after(last_move);
    read_variables();
  }

  void read_condition(BufferIndex condition, const Operands& operands) {
    if (operands.empty() || operands[0].buffer == kNoBuffer) return;
    if (condition == kNoBuffer) return report_mismatch();
    labels_.expect({condition, 0, 1}, playback_.value_of(operands[0].tensor), actor_);
  }

  void play_if() {
    renew(outputs_);
    play_around<If>(step_.body, [&](const If& branch) {
      read_condition(branch.condition, inputs_);
      const auto arguments = std::span(inputs_).subspan(std::min<std::size_t>(inputs_.size(), 1));
      const auto finish = [&](const Operands& results) { take_over(results, outputs_); };
      play_callee(branch.then, op_.callees()[0], arguments, finish);
      play_callee(branch.otherwise, op_.callees()[1], arguments, finish);
    });
  }

  /// The outputs carry the values from turn to turn.
  void play_while() {
    play_around<While>(step_.body, [&](const While& loop) {
      take_over(inputs_, outputs_);
      const std::size_t outer = labels_.distrust_moves_up_to(labels_.last_move());
      play_callee(loop.test, op_.callees()[0], outputs_, [&](const Operands& results) {
        read_condition(loop.condition, results);
        read(outputs_);
      });
      play_callee(loop.body, op_.callees()[1], outputs_,
                  [&](const Operands& results) { take_over(results, outputs_); });
      labels_.distrust_moves_up_to(outer);
    });
  }

  void play_once() {
    const SubgraphId callee = op_.callees()[0];
    const auto ignore = [](const Operands& /*results*/) {};
    play_around<Once>(step_.body, [&](const Once& once) {
      // Flag 0 is the setup's.
      const std::vector<SubgraphId>& callees = playback_.once_callees;
      if (once.flag != 1 + (std::ranges::find(callees, callee) - callees.begin()))
        report_mismatch();
      const BufferIndex flags = playback_.once_flags;
      if (flags == kNoBuffer) return play_callee(once.body, callee, {}, ignore);
      const BufferId id = playback_.program.buffers[flags].id;
      playback_.room_for(id, 1 + callees.size(), flags);
      playback_.read(flags, playback_.value_of(id), actor_);
      play_callee(once.body, callee, {}, ignore);
      playback_.read(flags, playback_.value_of(id), actor_);
      playback_.value_of(id) = playback_.write(flags, actor_);
    });
  }

  void play_variable() {
    play_block(step_.body, [&](const Statement& /*statement*/) { report_mismatch(); });
    if (op_.code == OpCode::VAR_HANDLE) return;
    const std::size_t index = playback_.workload.resources.handles.at(inputs_[0].tensor);
    const BufferId id = BufferId::of_variable(index);
    const BufferIndex variable = playback_.room_for(
        id, playback_.workload.resources.variables[index].size, playback_.program.find(id));
    if (variable == kNoBuffer) return;
    Value& value = playback_.value_of(id);
    if (op_.code == OpCode::READ_VARIABLE) {
      if (outputs_[0].buffer != kNoBuffer) expect_start(outputs_[0].buffer, variable, value);
      renew(outputs_);
      return;
    }
    // A value may be smaller than its variable, whose other bytes then stay.
    const auto [assigned, source] = inputs_[1];
    const std::uint64_t size = labels_.whole(variable).size;
    const std::uint64_t part = source == kNoBuffer ? 0 : std::min(labels_.whole(source).size, size);
    if (part != 0) labels_.expect({variable, 0, part}, playback_.value_of(assigned), actor_);
    labels_.expect({variable, part, size - part, part}, value, actor_);
    value = playback_.write(variable, actor_);
  }

  Playback& playback_;
  Labels& labels_;
  const Graph& graph_;
  const Inline& step_;
  const Operator& op_;
  Actor actor_;
  bool shares_values_;
  const ProcedurePlayer& play_procedure_;
  const VariableOrder::Uses& variables_;
  Operands inputs_;
  Operands outputs_;
};

}  // namespace

void play_copy(Playback& playback, const Copy& copy, const Actor& actor) {
  Labels& labels = playback.labels;
  const std::uint64_t size =
      std::min(labels.whole(copy.from).size - copy.skipped, labels.whole(copy.to).size);
  const bool stays = is_loop_that_shares(playback.workload, actor) && !copy.channel &&
                     labels.address_of(copy.from) == labels.address_of(copy.to);
  const bool on_purpose = stays || (labels.is_workspace(copy.from) && labels.is_workspace(copy.to));
  if (const auto bytes = labels.overlap(copy.from, copy.to); bytes && !on_purpose) {
    playback.faults.corruption(labels.name(copy.to), " overlaps ", labels.name(copy.from),
                               " in bytes [", bytes->first, ", ", bytes->second,
                               "), which a copy does not allow");
  }
  const Extent from{copy.from, copy.skipped, size};
  const Extent to{copy.to, 0, size};
  copy.channel ? labels.start_move(*copy.channel, from, to, actor) : labels.move(from, to, actor);
}

void play_inline_step(Playback& playback, const Inline& step, const ProcedurePlayer& play_procedure,
                      const VariableOrder::Uses& variables) {
  if (playback.check_claims(step)) InlineStep(playback, step, play_procedure, variables).play();
}

}  // namespace toolkit
