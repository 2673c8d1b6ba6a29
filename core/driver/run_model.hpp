// This is what `toolkit run` does with a plan.
#pragma once

#include "core/driver/request.hpp"
#include "core/run/tensor_files.hpp"

namespace toolkit {

struct RunRequest {
  std::string model;
  std::vector<std::string> inputs;  // These and the outputs are files, as read_samples takes them.
  std::vector<std::string> outputs;
  std::optional<std::string> dump;     // The last run's tensors go into this folder.
  std::optional<std::size_t> repeats;  // By default there is a run for each sample of the inputs.
  std::optional<std::size_t> frame_step;  // So many samples of a .wav lie between two runs.
  std::uint64_t most_iterations = UINT64_MAX;
  bool reset_state = false;
  bool dequantize = false;
  bool check = false;
  bool time_steps = false;                // It has no meaning with `check`.
  std::function<void()> before_each_run;  // If there is one, it may throw to stop the runs.
};

struct RunResult {
  std::size_t runs = 0;
  std::size_t samples = 0;
  std::size_t dumped_tensors = 0;
  std::vector<std::string> recordings;  // A sentence for each says how it was cut into frames.
  std::vector<Tensor> outputs;
  std::vector<Bytes> last_values;
  Samples values;
  /// They say which kernels stood in, which are not bit-exact, and which a check compared.
  std::string kernel_notes;
  std::string step_times;  // It is a table, if steps were timed.
  std::string windows;     // With --hop, it shows the outputs of the first and the last windows.
};

/// Throws if an output would replace a file that the run reads, or another output.
void check_run_outputs(const RunRequest& wanted, const std::vector<std::string>& profile_files);

/// Reads the inputs, makes the runs and writes the outputs. Throws a TargetError if the plan does
/// not fit.
RunResult run_model(const RunRequest& wanted, const Request& request, const PlannedFile& planned,
                    const Warn& warn);

}  // namespace toolkit
