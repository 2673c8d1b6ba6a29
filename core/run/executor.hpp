#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/plan/plan.hpp"
#include "core/run/kernel_call.hpp"
#include "core/run/observer.hpp"

namespace toolkit {

/// Interprets a program, with its plugins' kernels. All memory is allocated by the constructor.
class Executor {
 public:
  /// `workload` and `program` must outlive it. Throws a TargetError that lists the operators which
  /// no plugin can execute.
  Executor(const Workload& workload, const Program& program, const Placement& placement,
           const Target& target);
  Executor(const Plan& plan, const Target& target)
      : Executor(plan.workload, plan.program, plan.placement, target) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Fill every input before each run: a run may overwrite them, unless the plan keeps inputs.
  Span input(std::size_t index) const { return inputs_[index]; }
  /// It is valid until an input is filled again.
  Span output(std::size_t index) const { return outputs_[index]; }

  /// Streamed inputs then come from `supplier`, instead of from input().
  void supply_rows(RowSupplier supplier) { supplier_ = std::move(supplier); }
  /// Streamed outputs then go to `taker`, instead of to output().
  void take_rows(RowTaker taker) { taker_ = std::move(taker); }

  /// A run then throws an InputError when its WHILE loops, together, would pass this many turns.
  void limit_iterations(std::uint64_t most) { iteration_limit_ = most; }
  std::uint64_t iteration_limit() const { return iteration_limit_; }

  /// However it ends, no device is left working.
  void invoke(RunObserver* observer = nullptr);
  /// Returns all state to what it was before the first run.
  void reset();

  Storage& storage() { return storage_; }
  /// Returns the plugins whose kernels cannot run here, and for which others stand in.
  const std::set<std::string>& substituted_plugins() const { return substituted_; }

 private:
  /// This is a statement, bound to its memory, its kernel and its place in the timeline.
  using Action = std::function<void()>;

  Action bind(const Block& block);
  Action bind(const Call& call);
  Action bind(const Inline& step);
  Action bind(const Copy& copy);
  Action bind(const Wait& wait);
  Action bind(const Fill& fill);
  Action bind(const Read& read);
  Action bind(const Write& write);
  Action bind(const Slide& slide);
  Action bind(const Save& saved);
  Action bind(const Restore& saved);
  Action bind(const Band& band);
  Action bind(const Loop& loop);
  Action bind(const Run& run);
  Action bind(const If& branch);
  Action bind(const While& loop);
  Action bind(const Once& once);

  const Workload& workload_;
  const Program& program_;
  Storage storage_;
  std::map<const Call*, KernelCall> kernels_;
  std::set<std::string> substituted_;
  std::vector<Span> inputs_;
  std::vector<Span> outputs_;
  std::vector<OperatorRef> bound_steps_;
  Action setup_;
  Action run_;
  RowSupplier supplier_;
  RowTaker taker_;
  std::uint64_t iteration_limit_ = UINT64_MAX;

  RunObserver nobody_;
  RunObserver* observer_ = &nobody_;
  std::map<std::int32_t, bool> once_flags_;
  std::map<std::int32_t, const Copy*> copies_;  // These are under way, by channel.
  struct Started {
    const Call* call = nullptr;
    KernelCall* kernel = nullptr;
    std::size_t step = 0;
  };
  Started started_;  // A device works on this call, if there is one.
  std::int64_t turn_ = 0;
  std::int32_t ticks_per_turn_ = 1;
  RowRange rows_;
  std::uint64_t iterations_ = 0;
};

}  // namespace toolkit
