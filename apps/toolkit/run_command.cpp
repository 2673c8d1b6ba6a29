#include <iostream>

#include "apps/toolkit/command.hpp"
#include "apps/toolkit/planning_flags.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/report/run_report.hpp"
#include "core/report/summary.hpp"
#include "core/run/check.hpp"
#include "core/run/tensor_files.hpp"

namespace toolkit {
namespace {

std::size_t repeat_count(const Arguments& arguments) {
  constexpr std::uint64_t kMost = 100'000'000;
  const std::uint64_t count = parse_size(arguments.text("repeat").value_or("1")).value_or(0);
  if (count == 0 || count > kMost)
    throw UsageError("--repeat needs a number from 1 to ", grouped(kMost));
  return count;
}

std::uint64_t iteration_limit(const Arguments& arguments) {
  const auto text = arguments.text("max-iterations");
  if (!text) return UINT64_MAX;
  if (const auto count = parse_size(*text)) return *count;
  throw UsageError("--max-iterations needs a whole number, not ", in_quotes(*text));
}

void check_run_outputs(const Arguments& arguments, const std::string& model,
                       const PluginCatalog& plugins) {
  std::vector<std::string> taken = files_of_profile(arguments, plugins);
  taken.push_back(model);
  for (const std::string& path : arguments.all("input")) taken.push_back(path);
  for (const std::string& path : arguments.all("output")) {
    check_not_among(path, taken);
    taken.push_back(path);
  }
}

ExitCode run_model(const Arguments& arguments) {
  const std::string path = arguments.operand("MODEL");
  const std::string name = file_name(path);
  const std::size_t runs = repeat_count(arguments);
  const std::uint64_t most_iterations = iteration_limit(arguments);
  const Request request = read_request(arguments, Runtime::native);
  check_run_outputs(arguments, path, request.plugins);
  const PlannedFile planned = plan_file(path, request);
  const Plan& plan = planned.plan;
  if (!plan.fits())
    throw TargetError(misfit_report(plan, name), planned.advice, "Nothing was run.");

  const Target target(request.profile, request.plugins, request.runtime);
  Executor executor = with_context(path, [&] { return Executor(plan.job, plan.layout, target); });
  executor.limit_iterations(most_iterations);
  const Subgraph& entry = plan.job.graph.subgraphs[plan.job.entry];
  const std::vector<Tensor> output_tensors = tensors_of(entry, entry.outputs);
  if (arguments.has("output"))
    check_tensor_paths(arguments.all("output"), output_tensors, "output");
  const auto inputs =
      read_tensor_files(arguments.all("input"), tensors_of(entry, entry.inputs), runs);

  std::optional<CheckedRun> checked;
  if (arguments.has("check")) checked.emplace(plan.job, plan.layout, target, executor);
  std::optional<StepTimer> timer;
  if (arguments.has("profile")) timer.emplace(plan);
  std::vector<std::vector<Bytes>> outputs(inputs.size());  // with one input, only the last run's
  for (std::size_t run = 0; run < runs; ++run) {
    for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
      std::ranges::copy(inputs[run % inputs.size()][i].span(), executor.input(i).begin());
    }
    with_context(path,
                 [&] { checked ? checked->invoke() : executor.invoke(timer ? &*timer : nullptr); });
    if (timer) timer->end_run();
    outputs[run % outputs.size()].clear();
    for (std::size_t i = 0; i < entry.outputs.size(); ++i) {
      const Span bytes = executor.output(i).first(output_tensors[i].size());
      outputs[run % outputs.size()].emplace_back(std::vector(bytes.begin(), bytes.end()));
    }
  }
  write_tensor_files(arguments.all("output"), output_tensors, outputs);

  std::cout << "Ran " << printable(name) << (runs == 1 ? "" : " " + counted(runs, "time")) << " on "
            << printable(plan.job.profile.name) << ", in an arena of "
            << counted(plan.totals.arena_bytes, "byte") << ".\n";
  for (const std::string& plugin : executor.substituted_plugins()) {
    std::cout << "The kernels of " << plugin
              << " cannot run on this machine; portable kernels stood in.\n";
  }
  if (checked) std::cout << "Check passed: every tensor equals that of an unshared run.\n";
  std::cout << preview_tensors(output_tensors, outputs.back());
  if (timer) std::cout << "\nThe least time of each step:\n" << timer->table();
  return kDone;
}

ExitCode check_flags_and_run(const Arguments& arguments) {
  if (arguments.has("check") && arguments.has("profile")) {
    throw UsageError("--check and --profile exclude each other: checking takes most of the time");
  }
  return run_model(arguments);
}

}  // namespace

Command run_command() {
  return {"run",
          "Execute a model in exactly the arena of its plan",
          "MODEL --target-profile PROFILE --input FILE... [--output FILE...] [FLAGS]",
          {"run model.tflite --target-profile mcu --input image.npy --output scores.npy --check",
           "run model.tflite --target-profile linux --input input.bin --repeat 100 --profile"},
          with_planning_flags({
              {"input", "FILE...", "a .npy for each input, or one raw file with all", true},
              {"output", "FILE...", "a .npy for each output, or one raw file for all", true},
              {"check", "", "poison dead bytes, guard scratch, and compare with an unshared run"},
              {"repeat", "N", "run N times, keeping state; the inputs may hold N runs' data"},
              {"max-iterations", "N", "fail when the WHILE loops of one run pass N turns in all"},
              {"profile", "", "print the time of each step"},
          }),
          check_flags_and_run};
}

}  // namespace toolkit
