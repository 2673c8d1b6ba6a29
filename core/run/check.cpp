#include "core/run/check.hpp"

#include <algorithm>
#include <deque>

#include "core/base/checked.hpp"
#include "core/lower/lower.hpp"
#include "core/pack/interval_index.hpp"
#include "core/run/observer_pair.hpp"
#include "core/run/row_check.hpp"

namespace toolkit {
namespace {

constexpr std::uint64_t kGuardBytes = 256;

/// It has for each tensor a hash of each value that it took and that is still to be compared.
using Values = std::map<TensorRef, std::deque<std::size_t>>;

std::size_t hash_of(Span bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

bool is_poison(Span bytes) {
  return bytes.empty() ||
         (bytes[0] == kPoison && std::equal(bytes.begin() + 1, bytes.end(), bytes.begin()));
}

/// Returns the planned buffers of a step's output tensors and scratch.
std::vector<BufferIndex> results_of(const Program& program, const Step& step) {
  std::vector<BufferIndex> buffers;
  buffers.reserve(step.outputs.size() + step.scratch.size());
  for (const View& output : step.outputs) buffers.push_back(output.buffer);
  buffers.insert(buffers.end(), step.scratch.begin(), step.scratch.end());
  std::erase_if(buffers, [&](BufferIndex buffer) {
    return !program.is_planned(buffer) ||
           program.buffers[buffer].id.kind == BufferId::Kind::resource;
  });
  return buffers;
}

/// Returns the output that a step writes to the buffer, which may be the home of a loop's value.
TensorRef output_in(const Graph& graph, const Step& step, BufferIndex buffer) {
  const auto view = std::ranges::find(step.outputs, buffer, &View::buffer);
  return {step.op.subgraph, graph[step.op].outputs[view - step.outputs.begin()]};
}

/// A band's scratch is guarded as far as that of the whole operator would reach.
std::uint64_t guard_bytes_after(const Workload& workload, const Buffer& buffer) {
  if (buffer.id.kind != BufferId::Kind::scratch) return kGuardBytes;
  return kGuardBytes +
         excess(workload.kernel(buffer.id.op()).scratch[buffer.id.slot].size, buffer.size);
}

bool has_scratch_for_bands(const Plan& plan) {
  return std::ranges::any_of(plan.program.buffers, [&](const Buffer& buffer) {
    return guard_bytes_after(plan.workload, buffer) != kGuardBytes;
  });
}

Workload with_planned_scratch(Workload workload) {
  workload.rules.external_scratch = false;
  return workload;
}

/// Watches an unshared run: checks the guards, and notes every value.
class Recorder final : public RunObserver {
 public:
  Recorder(const Workload& workload, const Program& program, Storage& storage)
      : workload_(workload), program_(program), storage_(storage) {}

  void before(const StepRun& run) override {
    for (const BufferIndex buffer : results_of(program_, run.step)) {
      for (const Span guard : guards(buffer)) std::ranges::fill(guard, kPoison);
    }
  }

  void after(const StepRun& run) override {
    for (const BufferIndex index : results_of(program_, run.step)) {
      const Buffer& buffer = program_.buffers[index];
      if (!std::ranges::all_of(guards(index), is_poison)) {
        throw InputError("check failed: ", describe(workload_.graph, run.step.op), " of plugin ",
                         workload_.kernel(run.step.op).plugin, " writes outside the ",
                         counted(buffer.size, "byte"), " of ", describe(workload_, buffer.id));
      }
      if (buffer.id.kind == BufferId::Kind::tensor) {
        values[output_in(workload_.graph, run.step, index)].push_back(
            hash_of(storage_.bytes_of(index)));
      }
    }
  }

  Values values;

 private:
  std::array<Span, 2> guards(BufferIndex buffer) const {
    const Span bytes = storage_.bytes_of(buffer);
    return {
        Span(bytes.data() - kGuardBytes, kGuardBytes),
        Span(bytes.data() + bytes.size(), guard_bytes_after(workload_, program_.buffers[buffer]))};
  }

  const Workload& workload_;
  const Program& program_;
  Storage& storage_;
};

/// Watches the planned run.
class Poisoner final : public RunObserver {
 public:
  Poisoner(const Plan& plan, Storage& storage, RowCheck rows, Values expected)
      : plan_(plan), storage_(storage), expected_(std::move(expected)), rows_(std::move(rows)) {
    for (BufferIndex index = 0; index < plan.program.planned_count; ++index) {
      const Lifetime life =
          plan.program.buffers[index].in_arena ? plan.timeline.lifetimes[index] : Lifetime{0, 0};
      lives_.push_back({life.lower, life.upper});
    }
    for (std::size_t step = 0; step < plan.timeline.steps.size(); ++step) {
      lives_.push_back({moment_of(step), moment_of(step) + 1});
    }
    index_.emplace(lives_);
    for (std::size_t i = 0; i < plan.program.planned_count; ++i) index_->insert(i);
  }

  void before(const StepRun& run) override {
    latest_step_ = run.index;
    // In a loop, what is born at a step may hold rows from its earlier turns.
    for (const Span bytes : dead_bytes(run.index, !run.rows.empty())) {
      std::ranges::fill(bytes, kPoison);
    }
  }

  void started(const StepRun& run) override { check_dead_bytes(run); }

  void after(const StepRun& run) override {
    const Graph& graph = plan_.workload.graph;
    check_dead_bytes(run);
    for (const BufferIndex buffer : results_of(plan_.program, run.step)) {
      if (plan_.program.buffers[buffer].id.kind != BufferId::Kind::tensor) continue;
      const BufferId id = BufferId::of(output_in(graph, run.step, buffer));
      if (run.rows.empty() ? !is_next_value(id.tensor(), buffer) : !rows_.after(run)) {
        throw InputError("check failed: ", describe(plan_.workload, id), ", from ",
                         describe(graph, run.step.op),
                         ", is the first to differ from an unshared run");
      }
    }
  }

  void supplied(const Read& read, RowRange rows) override { rows_.supplied(read, rows); }

 private:
  /// A device ends its work at the time of the last step before its wait.
  void check_dead_bytes(const StepRun& run) const {
    if (std::ranges::all_of(dead_bytes(latest_step_, true), is_poison)) return;
    throw InputError("check failed: ", describe(plan_.workload.graph, run.step.op),
                     " writes to bytes that are not its own");
  }

  bool is_next_value(TensorRef tensor, BufferIndex buffer) {
    std::deque<std::size_t>& values = expected_[tensor];
    if (values.empty() || values.front() != hash_of(storage_.bytes_of(buffer))) return false;
    values.pop_front();
    return true;
  }

  /// Returns the arena less the buffers alive at the step; before it, those born there are dead
  /// too.
  std::vector<Span> dead_bytes(std::size_t step, bool after) const {
    const Placement& placement = plan_.placement;
    std::vector<std::size_t> alive;
    index_->find_alive_with(plan_.program.planned_count + step, alive);
    std::vector<std::vector<std::pair<std::uint64_t, std::uint64_t>>> live(
        placement.memories.size());
    for (const BufferIndex buffer : alive) {
      if (!after && lives_[buffer].lower >= moment_of(step)) continue;
      const auto [memory, offset] = placement[buffer];
      live[memory].emplace_back(offset, offset + plan_.program.buffers[buffer].size);
    }
    std::vector<Span> dead;
    for (std::size_t memory = 0; memory < live.size(); ++memory) {
      live[memory].emplace_back(placement.memories[memory].arena_bytes, 0);
      std::ranges::sort(live[memory]);
      std::uint64_t top = 0;
      for (const auto& [begin, end] : live[memory]) {
        if (begin > top) dead.push_back(storage_.memory(memory).subspan(top, begin - top));
        top = std::max(top, end);
      }
    }
    return dead;
  }

  const Plan& plan_;
  Storage& storage_;
  Values expected_;
  RowCheck rows_;
  std::size_t latest_step_ = 0;
  /// The buffers' come first, then one for each step to search by.
  std::vector<pack::Buffer> lives_;
  std::optional<pack::IntervalIndex> index_;
};

}  // namespace

Unshared::Unshared(const Workload& workload)
    : Unshared(workload, {.order = stored_order(workload.graph), .copies_loop_values = true}) {}

Unshared::Unshared(const Workload& workload, const Schedule& schedule)
    : program(lower(workload, schedule).program) {
  std::uint64_t top = kGuardBytes;
  for (Buffer& buffer : std::span(program.buffers).first(program.planned_count)) {
    buffer.pinned.reset();
    buffer.in_arena = true;
    const std::uint64_t offset = align_up(top, buffer.alignment);
    placement.addresses.push_back({0, offset});
    top = offset + buffer.size + buffer.over_read + guard_bytes_after(workload, buffer);
  }
  placement.memories = {{top, top}};
}

CheckedRun::CheckedRun(const Plan& plan, const Target& target, Executor& planned)
    : plan_(plan),
      planned_(planned),
      apart_(plan.workload),
      unshared_(plan.workload, apart_.program, apart_.placement, target) {
  if (has_scratch_for_bands(plan)) bands_.emplace(plan, target);
}

CheckedRun::GuardedBands::GuardedBands(const Plan& plan, const Target& target)
    : workload(with_planned_scratch(plan.workload)),
      apart(workload, {plan.schedule.order, plan.schedule.cascades}),
      executor(workload, apart.program, apart.placement, target) {}

void CheckedRun::invoke(RunObserver* observer, RunObserver* of_unshared) {
  const Workload& workload = plan_.workload;
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  const auto unshared_bytes = [&](BufferId id) {
    return unshared_.storage().bytes_of(apart_.program.find(id));
  };
  const auto run_guarded = [&](const Unshared& apart, Executor& executor, RunObserver* other) {
    for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
      std::ranges::copy(planned_.input(i), executor.input(i).begin());
    }
    Recorder recorder(workload, apart.program, executor.storage());
    executor.limit_iterations(planned_.iteration_limit());
    ObserverPair both(other, &recorder);
    executor.invoke(&both);
    return std::move(recorder.values);
  };
  Values expected = run_guarded(apart_, unshared_, of_unshared);
  if (bands_) run_guarded(bands_->apart, bands_->executor, nullptr);
  Poisoner poisoner(plan_, planned_.storage(), RowCheck(plan_, planned_.storage(), unshared_bytes),
                    std::move(expected));
  ObserverPair observers(observer, &poisoner);
  planned_.invoke(&observers);

  const auto compare = [&](Span planned, Span unshared, BufferId id) {
    if (!std::ranges::equal(planned, unshared)) {
      throw InputError("check failed: after the run, ", describe(workload, id),
                       " differs from an unshared run");
    }
  };
  for (std::size_t i = 0; i < entry.outputs.size(); ++i) {
    compare(planned_.output(i), unshared_.output(i),
            BufferId::of({workload.entry, entry.outputs[i]}));
  }
  for (BufferIndex index = 0; index < plan_.program.planned_count; ++index) {
    const Buffer& buffer = plan_.program.buffers[index];
    if (!buffer.permanent || buffer.id.kind == BufferId::Kind::persistent) continue;
    compare(planned_.storage().bytes_of(index), unshared_bytes(buffer.id), buffer.id);
  }
}

}  // namespace toolkit
