#include "core/run/executor.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

void check_executable(const Workload& workload, const Target& target) {
  const std::string lines = operators_without(
      workload, "has no kernel that runs here",
      [&](const std::string& plugin) { return target.executor(plugin).functions != nullptr; });
  if (!lines.empty())
    throw TargetError("these operators cannot be executed on this machine:", lines);
}

void copy_bytes(Span from, Span to) {
  const std::size_t size = std::min(from.size(), to.size());
  if (size != 0) std::memmove(to.data(), from.data(), size);
}

}  // namespace

Executor::Executor(const Workload& workload, const Program& program, const Placement& placement,
                   const Target& target)
    : workload_(workload), program_(program), storage_(workload, program, placement) {
  check_executable(workload, target);
  setup_ = bind(program.setup);
  setup_();
  for (const auto& [id, procedure] : program.procedures) {
    for (const Call* call : statements_of_kind<Call>(procedure.body)) {
      const KernelCall& kernel =
          kernels_.try_emplace(call, workload, target, storage_, *call).first->second;
      if (kernel.is_substitute()) substituted_.insert(workload.kernel(call->op).plugin);
    }
  }
  for (const View& input : program.main().inputs)
    inputs_.push_back(storage_.bytes_of(input.buffer));
  for (const View& output : program.main().outputs)
    outputs_.push_back(storage_.bytes_of(output.buffer));
  run_ = bind(Run{program.entry});
  supplier_ = [this](std::size_t index, std::int32_t row, Span destination) {
    copy_bytes(input(index).subspan(row * destination.size(), destination.size()), destination);
  };
  taker_ = [this](std::size_t index, std::int32_t row, Span source) {
    copy_bytes(source, output(index).subspan(row * source.size()));
  };
}

void Executor::reset() {
  setup_();
  for (auto& [flag, is_set] : once_flags_) is_set = false;
}

void Executor::invoke(RunObserver* observer) {
  observer_ = observer != nullptr ? observer : &nobody_;
  iterations_ = 0;
  rows_ = {};
  try {
    run_();
  } catch (...) {
    if (KernelCall* kernel = std::exchange(started_, {}).kernel) kernel->abandon();
    throw;
  }
}

Executor::Action Executor::bind(const Block& block) {
  std::vector<Action> actions;
  actions.reserve(block.size());
  for (const Statement& statement : block) {
    actions.push_back(std::visit([this](const auto& one) { return bind(one); }, statement.is));
  }
  return [actions = std::move(actions)] {
    for (const Action& action : actions) action();
  };
}

Executor::Action Executor::bind(const Call& call) {
  bound_steps_.push_back(call.op);
  return [this, &call, &kernel = kernels_.at(&call), index = bound_steps_.size() - 1] {
    const StepRun run{index, call, rows_};
    observer_->before(run);
    kernel.invoke(rows_);
    if (call.channel) {
      started_ = {&call, &kernel, index};
      observer_->started(run);
    } else {
      observer_->after(run);
    }
  };
}

Executor::Action Executor::bind(const Inline& step) {
  const std::size_t index = bound_steps_.size();
  bound_steps_.push_back(step.op);
  Action body = bind(step.body);
  if (!workload_.graph[step.op].callees().empty()) {
    return [this, &step, body = std::move(body)] {
      body();
      observer_->returned(step);
    };
  }
  return [this, run = StepRun{index, step}, body = std::move(body)] {
    observer_->before(run);
    body();
    observer_->after(run);
  };
}

/// A copy on a channel happens as late as it may, so that a read which comes too early shows.
Executor::Action Executor::bind(const Copy& copy) {
  if (copy.channel) return [&copy, &slot = copies_[*copy.channel]] { slot = &copy; };
  return [from = storage_.bytes_of(copy.from).subspan(copy.skipped),
          to = storage_.bytes_of(copy.to)] { copy_bytes(from, to); };
}

Executor::Action Executor::bind(const Wait& wait) {
  return [this, &wait, &slot = copies_[wait.channel]] {
    if (started_.call != nullptr && started_.call->channel == wait.channel) {
      const StepRun run{started_.step, *started_.call};
      observer_->waiting(run);
      std::exchange(started_, {}).kernel->wait();
      observer_->after(run);
    }
    if (const Copy* copy = std::exchange(slot, nullptr)) {
      copy_bytes(storage_.bytes_of(copy->from), storage_.bytes_of(copy->to));
    }
  };
}

Executor::Action Executor::bind(const Fill& fill) {
  return [&fill, bytes = storage_.bytes_of(fill.buffer)] {
    std::ranges::fill(bytes, fill.byte);
    std::ranges::copy(fill.data.span(), bytes.begin());
  };
}

/// The whole image stays on the caller's side, as it would in a camera.
Executor::Action Executor::bind(const Read& read) {
  const Subgraph& entry = workload_.graph.subgraphs[program_.entry];
  inputs_[read.input] = storage_.allocate(entry.tensors[entry.inputs[read.input]].size(), 1, 0);
  return [this, &read] {
    for (std::int32_t row = rows_.first; row < rows_.end; ++row) {
      supplier_(read.input, row, storage_.row_of(read.to, row));
    }
    observer_->supplied(read, rows_);
  };
}

Executor::Action Executor::bind(const Write& write) {
  const Subgraph& entry = workload_.graph.subgraphs[program_.entry];
  outputs_[write.output] =
      storage_.allocate(entry.tensors[entry.outputs[write.output]].size(), 1, 0);
  return [this, &write] {
    for (std::int32_t row = rows_.first; row < rows_.end; ++row)
      taker_(write.output, row, storage_.row_of(write.from, row));
  };
}

Executor::Action Executor::bind(const Slide& slide) {
  return [this, &slide] { storage_.slide_ring(slide, rows_.first); };
}

Executor::Action Executor::bind(const Save& saved) {
  return [this, &saved] { storage_.save_rows(saved, rows_.end); };
}

Executor::Action Executor::bind(const Restore& saved) {
  return [from = storage_.bytes_of(saved.store).first(saved.bytes()),
          to = storage_.bytes_of(saved.ring.buffer)] { copy_bytes(from, to); };
}

Executor::Action Executor::bind(const Band& band) {
  return [this, &band, body = bind(band.body)] {
    rows_ = band.pace.rows_in(turn_, ticks_per_turn_);
    if (!rows_.empty()) body();
    rows_ = {};
  };
}

Executor::Action Executor::bind(const Loop& loop) {
  return [this, &loop, rings = sliding_rings(loop), body = bind(loop.body)] {
    for (const View& ring : rings) storage_.rewind_ring(ring);
    ticks_per_turn_ = loop.ticks_per_turn;
    for (turn_ = 0; turn_ < loop.turns; ++turn_) body();
  };
}

Executor::Action Executor::bind(const Run& run) {
  return [this, id = run.subgraph, body = bind(program_.procedures.at(run.subgraph).body)] {
    observer_->entering(id);
    body();
  };
}

Executor::Action Executor::bind(const If& branch) {
  Action then = bind(branch.then);
  return [condition = storage_.bytes_of(branch.condition), then = std::move(then),
          otherwise = bind(branch.otherwise)] { condition[0] != 0 ? then() : otherwise(); };
}

Executor::Action Executor::bind(const While& loop) {
  const OperatorRef op = bound_steps_.back();
  Action test = bind(loop.test);
  return [this, op, condition = storage_.bytes_of(loop.condition), test = std::move(test),
          body = bind(loop.body)] {
    for (test(); condition[0] != 0; test()) {
      if (iterations_++ == iteration_limit_) {
        throw InputError(describe(workload_.graph, op), " was stopped at the limit of ",
                         counted(iteration_limit_, "iteration"));
      }
      body();
    }
  };
}

Executor::Action Executor::bind(const Once& once) {
  return [&is_set = once_flags_[once.flag], body = bind(once.body)] {
    if (!is_set) body();
    is_set = true;
  };
}

}  // namespace toolkit
