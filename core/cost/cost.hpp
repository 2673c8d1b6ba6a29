// The cost model that `--optimize speed` minimises. Its unit is a cycle where the plugins give
// costs. A kernel without one counts its multiply-accumulates, its output elements and a call.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/cost/host_figures.hpp"
#include "core/program/placement.hpp"

namespace toolkit {

/// Of a device's time, a step has only what the CPU must wait for.
struct StepWork {
  std::uint64_t macs = 0;
  std::uint64_t cost = 0;  // It has the host's calls, slides and copies for the step.
  bool is_timed = false;   // If true, `cost` is in cycles.
};

/// This is the longest time from the end of one kernel call to the end of the next.
struct Gap {
  std::uint64_t cost = 0;
  std::size_t step = 0;
};

struct Work {
  std::uint64_t macs = 0;  // Each branch and each loop's body counts once.
  std::uint64_t cost = 0;
  std::uint64_t memory_cost = 0;  // So much of it is for buffers outside the cheapest memory.
  bool is_timed = false;          // If true, every step is.
  bool guesses_turns = false;     // A WHILE's turns depend on the data, and count as one.
  Gap longest_gap;
  std::vector<StepWork> steps;  // They are numbered as in the timeline.
};

/// Of one run that is not the first, with the slower branch of each IF. Without a placement, views
/// lie in place, every buffer is in the cheapest memory, and no input is overwritten.
Work work_of(const Workload& workload, const Program& program,
             const Placement* placement = nullptr);

/// Returns whether the step's output is its input, so that no kernel is called.
bool is_view_in_place(const Workload& workload, const Program& program, const Placement* placement,
                      const Call& call);

struct BandCost {
  std::uint64_t total = 0;
  std::uint64_t longest_call = 0;
};

/// This gives the costs of single steps, which the search adds up without a program.
class StepCosts {
 public:
  /// By default weights are read in flash, or else copied from storage for each call. With `in_ram`
  /// their copies are left out.
  enum class Weights { by_default, in_ram };

  explicit StepCosts(const Workload& workload, Weights weights = Weights::by_default)
      : workload_(workload), host_(host_cycles(workload)), weights_(weights) {}

  std::uint64_t whole(OperatorRef op) const;
  /// So much of whole() is a device's, and leaves the CPU free.
  std::uint64_t on_device(OperatorRef op) const;
  /// Of a band in a loop of `turns`, with a slide of `slid_bytes` before each call but the first.
  /// A streamed input has no operator. `loop_constants` is the sum of constant_bytes() over the
  /// loop.
  BandCost band(std::optional<OperatorRef> op, const Pace& pace, std::int64_t turns,
                std::int32_t ticks_per_turn, std::uint64_t slid_bytes,
                std::uint64_t loop_constants = 0) const;
  /// Of a band that only moves so many bytes, as a save or a restore does.
  BandCost moves(const Pace& pace, std::int64_t turns, std::int32_t ticks_per_turn,
                 std::uint64_t bytes) const;
  /// Returns what each call of the operator reads from flash.
  std::uint64_t constant_bytes(OperatorRef op) const;
  std::uint64_t move(std::uint64_t bytes) const;
  const HostCycles& host() const { return host_; }

 private:
  struct Time {
    std::uint64_t cycles = 0;
    std::uint64_t call_cycles = 0;
  };
  bool reads_weights_in_ram(OperatorRef op) const;
  Time time_in_kernel(OperatorRef op, bool by_rows) const;
  Time time_of(std::optional<OperatorRef> op, bool by_rows) const;
  std::uint64_t cache_refill(OperatorRef op, std::uint64_t loop_constants) const;

  const Workload& workload_;
  HostCycles host_;
  Weights weights_;
};

}  // namespace toolkit
