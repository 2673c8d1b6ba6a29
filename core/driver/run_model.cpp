#include "core/driver/run_model.hpp"

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/plan/functions.hpp"
#include "core/report/run_report.hpp"
#include "core/report/summary.hpp"
#include "core/rewrite/tensor_names.hpp"
#include "core/run/accuracy.hpp"
#include "core/run/check.hpp"
#include "core/run/dump_folder.hpp"
#include "core/run/observer_pair.hpp"
#include "core/run/reference_check.hpp"
#include "core/run/tensor_files.hpp"
#include "core/run/tensor_values.hpp"

namespace toolkit {
namespace {

std::vector<std::string> files_of(const RunRequest& wanted) {
  std::vector<std::string> files = wanted.inputs;
  files.insert(files.end(), wanted.outputs.begin(), wanted.outputs.end());
  files.push_back(wanted.model);
  return files;
}

bool keeps_state(const Workload& workload) {
  return !workload.resources.variables.empty() ||
         std::ranges::any_of(workload.reachable, [&](SubgraphId id) {
           return std::ranges::any_of(workload.graph.subgraphs[id].tensors, &Tensor::is_variable);
         });
}

void check_order_is_meant(const RunRequest& wanted, const Workload& workload, std::size_t samples) {
  if (samples == 1 || wanted.repeats || wanted.reset_state || !keeps_state(workload)) return;
  throw UsageError("the model keeps state between runs, and the input holds ", samples,
                   " samples: give --repeat ", samples,
                   " if they follow each other, or --reset-state if each stands alone");
}

/// Returns the tensors as --to or --from finds them in the file, and as a shell passes them on.
std::string cut_arguments(const Graph& file, const Workload& workload,
                          const std::vector<TensorId>& ids) {
  const std::vector<Tensor>& stored = file.subgraphs[workload.entry].tensors;
  std::string words;
  for (const TensorId id : std::set(ids.begin(), ids.end())) {
    const TensorRef ref{workload.entry, id};
    const std::string& name = workload.graph[ref].name;
    const bool is_plain = !name.empty() && printable(name) == name && name[0] != '-' &&
                          name[0] != '@' && name.find('\'') == std::string::npos &&
                          std::ranges::count(stored, name, &Tensor::name) == 1;
    words += " " + (is_plain ? in_quotes(name) : numbered_name(workload.graph, ref));
  }
  return words;
}

void check_calls_no_function(const std::string& path, const PlannedFile& planned) {
  const auto stop = first_function(planned.plan);
  if (!stop) return;
  const Workload& workload = planned.plan.workload;
  const OperatorRef ref = planned.plan.timeline.steps[stop->step];
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  const std::vector<OperatorId> producer = producers(entry);
  std::vector<TensorId> before = workload.graph[ref].inputs;
  std::erase_if(before, [&](TensorId id) {
    return id == kNoTensor || producer[id] < 0 || entry.tensors[id].is_variable ||
           entry.tensors[id].type == ElementType::resource;
  });
  std::vector<TensorId> after = workload.graph[ref].outputs;
  std::erase_if(after, [&](TensorId id) {
    return std::ranges::none_of(entry.operators, [&](const Operator& op) {
      return std::ranges::count(op.inputs, id) != 0;
    });
  });
  const Graph& file = planned.model.graph;
  throw TargetError(
      printable(path), ": ", describe(workload.graph, ref), " needs your function ", stop->function,
      ", which 'run' cannot call: only emitted C does.\n",
      before.empty()
          ? "No layer comes before it, so --to has nothing to run."
          : "To run the layers before it, add --to" + cut_arguments(file, workload, before),
      after.empty() ? ""
                    : "\nTo run those after it, add --from" + cut_arguments(file, workload, after));
}

/// Returns the outputs as they are written and shown.
std::vector<Tensor> presented(std::vector<Tensor> outputs, const RunRequest& wanted) {
  for (Tensor& tensor : outputs) {
    if (wanted.dequantize && is_quantized(tensor)) tensor.type = ElementType::float32;
  }
  return outputs;
}

std::vector<Bytes> read_outputs(const Executor& executor, const std::vector<Tensor>& tensors,
                                const std::vector<Tensor>& wanted) {
  std::vector<Bytes> values;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Span span = executor.output(i).first(tensors[i].size());
    const Bytes bytes(std::vector(span.begin(), span.end()));
    values.push_back(wanted[i].type == tensors[i].type ? bytes : dequantize(tensors[i], bytes));
  }
  return values;
}

std::string kernel_notes(const Workload& workload, const Target& target,
                         const PluginCatalog& plugins, const std::set<std::string>& substituted) {
  std::string notes;
  for (const std::string& plugin : substituted) {
    notes +=
        cat("The kernels of ", plugin, " cannot run on this machine; portable kernels stood in.\n");
  }
  for (const auto& [plugin, kernels] : find_inexact_kernels(workload, target, plugins)) {
    if (substituted.contains(plugin)) continue;
    const std::string difference =
        kernels.steps >= UINT8_MAX
            ? "round in their own way, and give no bound on the difference from the reference"
            : cat("may differ from the reference by ", counted(kernels.steps, "step"),
                  " each; later layers can widen that");
    notes += cat("Not bit-exact: ", counted(kernels.operators, "operator"), " ran on kernels of ",
                 plugin, " that ", difference, ".\n");
  }
  return notes;
}

}  // namespace

void check_run_outputs(const RunRequest& wanted, const std::vector<std::string>& profile_files) {
  std::vector<std::string> taken = profile_files;
  taken.push_back(wanted.model);
  taken.insert(taken.end(), wanted.inputs.begin(), wanted.inputs.end());
  for (const std::string& path : wanted.outputs) {
    check_not_among(path, taken);
    taken.push_back(path);
  }
}

RunResult run_model(const RunRequest& wanted, const Request& request, const PlannedFile& planned,
                    const Warn& warn) {
  const std::string& path = wanted.model;
  const Plan& plan = planned.plan;
  if (!plan.fits())
    throw TargetError(misfit_report(plan, file_name(path)), planned.advice, "Nothing was run.");

  check_calls_no_function(path, planned);
  const Target target(request.profile, request.plugins, request.runtime);
  Executor executor = with_context(path, [&] { return Executor(plan, target); });
  executor.limit_iterations(wanted.most_iterations);
  const Subgraph& entry = plan.workload.graph.subgraphs[plan.workload.entry];
  const std::vector<Tensor> output_tensors = tensors_of(entry, entry.outputs);
  const std::vector<Tensor> shown = presented(output_tensors, wanted);
  if (!wanted.outputs.empty()) check_output_paths(wanted.outputs, shown);
  const Samples inputs = read_samples(wanted.inputs, tensors_of(entry, entry.inputs),
                                      wanted.repeats, wanted.frame_step);
  const std::size_t samples = inputs.values.size();
  const std::size_t runs = wanted.repeats.value_or(samples);
  if (inputs.recordings.empty()) check_order_is_meant(wanted, plan.workload, samples);
  warn(inputs.warnings);

  std::optional<DumpFolder> dump;
  std::optional<TensorRecorder> recorder;
  if (wanted.dump) {
    dump.emplace(*wanted.dump, files_of(wanted));
    with_context(path, [&] { recorder.emplace(plan, executor.storage()); });
  }
  std::optional<CheckedRun> checked;
  const Target reference = reference_target(request.plugins);
  ReferenceCheck comparison(plan.workload, target, reference, request.plugins);
  std::optional<StepTimer> timer;
  if (wanted.time_steps) timer.emplace(plan);
  Samples outputs{.batch = inputs.batch};
  outputs.values.resize(samples);  // With one sample, only the last run's are kept.
  for (std::size_t run = 0; run < runs; ++run) {
    if (wanted.before_each_run) wanted.before_each_run();
    if (wanted.reset_state) executor.reset();
    if (wanted.check && (run == 0 || wanted.reset_state))
      comparison.watch(checked.emplace(plan, target, executor).unshared_storage());
    for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
      // g++ 12's ranges::copy would take a byte at a time.
      const auto bytes = inputs.values[run % samples][i].span();
      std::copy_n(bytes.data(), bytes.size(), executor.input(i).data());
    }
    // The timer is told first, so that it does not count the recorder's copies.
    ObserverPair observers(timer ? &*timer : nullptr,
                           recorder && run + 1 == runs ? &*recorder : nullptr);
    with_context(path, [&] {
      checked ? checked->invoke(&observers, &comparison) : executor.invoke(&observers);
    });
    if (timer) timer->end_run();
    if (run + samples < runs) continue;
    outputs.values[run % samples] = read_outputs(executor, output_tensors, shown);
  }
  std::vector<RecordedTensor> recorded =
      recorder ? recorder->take() : std::vector<RecordedTensor>();
  const std::size_t dumped_tensors = recorded.size();
  if (dump) dump->write(std::move(recorded), wanted.dequantize);
  write_samples(wanted.outputs, shown, outputs);

  const std::set<std::string>& substituted = executor.substituted_plugins();
  return {.runs = runs,
          .samples = samples,
          .dumped_tensors = dumped_tensors,
          .recordings = inputs.recordings,
          .outputs = shown,
          .last_values = outputs.values.back(),
          .values = outputs,
          .kernel_notes = kernel_notes(plan.workload, target, request.plugins, substituted) +
                          comparison.summary(),
          .step_times = timer ? timer->table(substituted) : ""};
}

}  // namespace toolkit
