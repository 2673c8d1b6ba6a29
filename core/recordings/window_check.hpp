// This is the part of `run --hop --check` that shows a hop to give the whole model's outputs.
#pragma once

#include "core/recordings/recording.hpp"
#include "core/run/check.hpp"

namespace toolkit {

class WindowCheck {
 public:
  /// `whole` is the model of `hopping` without --hop. `hopping` and `target` must outlive it.
  WindowCheck(const Workload& hopping, Workload whole, const Target& target,
              const PluginCatalog& plugins);

  /// Runs the whole model on the window after that hop, and throws an InputError if an output of
  /// `executor` differs.
  void compare(const Recording& recording, std::size_t hop, const Executor& executor);

  /// Returns a line on the windows so far.
  std::string summary() const;

 private:
  void compare_output(std::size_t index, Span found, std::size_t hop);

  const Hop& hop_;
  Workload whole_;
  Unshared apart_;
  Executor executor_;
  bool has_exact_kernels_;
  std::size_t windows_ = 0;
  double largest_difference_ = 0;
};

}  // namespace toolkit
