// This describes a run for the terminal.
#pragma once

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "core/plan/plan.hpp"
#include "core/run/executor.hpp"

namespace toolkit {

/// Keeps the least time of each step over the runs.
class StepTimer final : public RunObserver {
 public:
  explicit StepTimer(const Plan& plan);

  void before(const StepRun& run) override;
  void after(const StepRun& run) override;
  void started(const StepRun& run) override { after(run); }
  void waiting(const StepRun& run) override { before(run); }
  void end_run();

  /// The kernels of the `substituted` plugins did not run, so the table does not name them.
  std::string table(const std::set<std::string>& substituted) const;

 private:
  using Clock = std::chrono::steady_clock;

  const Plan& plan_;
  Clock::time_point start_;
  std::vector<Clock::duration> this_run_;
  std::vector<Clock::duration> least_;
};

/// Returns a line for each tensor: its name, its type and its first values.
std::string preview_tensors(const std::vector<Tensor>& tensors, const std::vector<Bytes>& values);

/// Says which frames made which windows, and shows the outputs of the first and the last of them.
/// `values` are indexed by window, then by tensor.
std::string preview_windows(const Hop& hop, std::size_t frames, const std::vector<Tensor>& tensors,
                            const std::vector<std::vector<Bytes>>& values);

}  // namespace toolkit
