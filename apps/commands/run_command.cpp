#include "apps/commands/command.hpp"
#include "apps/commands/console.hpp"
#include "apps/commands/run_setup.hpp"
#include "apps/flags/planning_flags.hpp"
#include "core/base/error.hpp"
#include "core/driver/run_model.hpp"
#include "core/report/run_report.hpp"

namespace toolkit {
namespace {

std::optional<std::size_t> count_of(const Arguments& arguments, const std::string& flag) {
  constexpr std::uint64_t kMost = 100'000'000;
  const auto text = arguments.text(flag);
  if (!text) return {};
  const std::uint64_t count = parse_size(*text).value_or(0);
  if (count == 0 || count > kMost)
    throw UsageError("--", flag, " needs a number from 1 to ", grouped(kMost));
  return count;
}

RunRequest read_run_request(const Arguments& arguments) {
  if (arguments.has("check") && arguments.has("profile")) {
    throw UsageError("--check and --profile exclude each other: checking takes most of the time");
  }
  return {.model = arguments.operand("MODEL"),
          .inputs = arguments.all("input"),
          .outputs = arguments.all("output"),
          .dump = arguments.text("dump"),
          .repeats = count_of(arguments, "repeat"),
          .frame_step = count_of(arguments, "frame-step"),
          .most_iterations = iteration_limit(arguments),
          .reset_state = arguments.has("reset-state"),
          .dequantize = arguments.has("dequantize"),
          .check = arguments.has("check"),
          .time_steps = arguments.has("profile")};
}

void print_result(const RunRequest& wanted, const Plan& plan, const std::string& note,
                  const RunResult& result, Console& console) {
  const std::optional<Hop>& hop = plan.workload.hop;
  std::string times = result.runs == 1 ? "" : " " + counted(result.runs, "time");
  if (hop) times = cat(" for ", counted(result.runs, "hop"), " of ", counted(hop->frames, "frame"));
  console.out() << "Ran " << printable(file_name(wanted.model)) << times << " on "
                << printable(plan.workload.profile.name) << ", in an arena of "
                << counted(plan.totals.arena_bytes, "byte") << ".\n"
                << note << (note.empty() ? "" : "\n") << result.kernel_notes;
  for (const std::string& recording : result.recordings) console.out() << recording << "\n";
  if (wanted.check) console.out() << "Check passed: every tensor equals that of an unshared run.\n";
  if (wanted.dump) {
    const char* const last = hop ? " of the last hop" : " of the last run";
    console.out() << "Wrote " << counted(result.dumped_tensors, "tensor")
                  << (result.runs == 1 ? "" : last) << " to " << printable(*wanted.dump)
                  << "; its index.json lists them.\n";
  }
  if (result.samples > 1 && !hop) {
    console.out() << "The last of "
                  << counted(result.samples, result.recordings.empty() ? "sample" : "frame")
                  << " gives:\n";
  }
  console.out() << (hop ? result.windows : preview_tensors(result.outputs, result.last_values));
  if (wanted.time_steps)
    console.out() << "\nThe least time of each step, on this machine:\n" << result.step_times;
}

ExitCode plan_and_run(const Arguments& arguments, Console& console) {
  RunRequest wanted = read_run_request(arguments);
  check_plan_stands_alone(arguments);
  Request request = read_planning_flags(arguments, kNative);
  request.options.fuses = !wanted.dump;
  const PluginCatalog plugins = console.plugins(arguments);
  std::vector<std::string> files_read = files_of_profile(arguments, plugins);
  if (const auto json = arguments.text("plan")) files_read.push_back(*json);
  check_run_outputs(wanted, files_read);

  const RunSetup setup = set_up_run(arguments, std::move(request), plugins, console);
  const Plan& plan = setup.planned.plan;
  wanted.inputs = console.input_files(arguments, plan);
  wanted.before_each_run = [&] { console.throw_if_stopped(); };
  const RunResult result = run_model(wanted, setup.request, setup.planned, console.warner());
  for (std::size_t i = 0; i < result.outputs.size(); ++i)
    console.offer("array", [&] { return encode_array(result.outputs[i], i, result.values); });
  print_result(wanted, plan, setup.note, result, console);
  return kDone;
}

}  // namespace

Command run_command(Console& console) {
  return {
      "run",
      "Execute a model in exactly the arena of its plan",
      "MODEL [--target-profile PROFILE] [--plan PLAN.json] --input FILE... [--output FILE...] "
      "[FLAGS]",
      {"run model.tflite --target-profile mcu --input image.npy --output scores.npy --check",
       "run model.tflite --target-profile mcu --input images.npy --output scores.csv --dequantize",
       "run model.tflite --target-profile linux --input input.bin --repeat 100 --profile",
       "run front_end.tflite --target-profile mcu --input yes.wav --frame-step 320 --output f.npy",
       "run kws.tflite --target-profile mcu --hop 2 --input recording.npy --output scores.npy",
       "run model.tflite --plan plan.json --input image.npy",
       "run planned.tflite --input image.npy"},
      with_planning_flags({
          {"input", "FILE...", "a .npy, .csv or .wav for each input, or one raw file with all",
           true},
          {"output", "FILE...", "a .npy or .csv for each output, or one raw file for all", true},
          rare(
              {"plan", "FILE", "run this JSON plan as it is; a planned model's own needs no flag"}),
          rare({"dump", "DIR", "write every tensor of the last run as a .npy, with an index.json"}),
          {"dequantize", "", "give quantised outputs and dumped tensors as floats"},
          {"check", "", "guard memory; compare with an unshared run and the reference kernels"},
          rare({"repeat", "N", "run N times, keeping state; the inputs may hold N runs' data"}),
          rare({"frame-step", "SAMPLES",
                "start each run's frame of a .wav so far after the last one's"}),
          rare({"reset-state", "", "start each run from the model's first state"}),
          rare({"max-iterations", "N", "fail when the WHILE loops of one run pass N turns in all"}),
          rare({"profile", "", "print the time that each step takes on this machine"}),
      }),
      [&console](const Arguments& arguments) { return plan_and_run(arguments, console); }};
}

}  // namespace toolkit
