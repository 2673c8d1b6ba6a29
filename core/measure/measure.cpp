#include "core/measure/measure.hpp"

#include <cstring>

#include "core/base/error.hpp"
#include "core/firmware/known_runs.hpp"
#include "core/measure/board.hpp"
#include "core/measure/cmsis_nn.hpp"
#include "core/measure/comparison.hpp"
#include "core/measure/harness.hpp"
#include "core/recordings/recording_files.hpp"

namespace toolkit {
namespace {

/// A model with state sets it up in its first run, so the second is the one that is counted. Of
/// hops it is the last, well after the window has filled.
KnownRuns runs_to_measure(const MeasureRequest& wanted, const Plan& plan, const Target& target) {
  const auto inputs = read_test_inputs(wanted.inputs, plan.workload);
  const std::size_t most_runs = plan.workload.hop ? SIZE_MAX : has_state(plan.program) ? 2 : 1;
  return with_context(wanted.model + (inputs ? "" : ": the made-up input (see --input)"),
                      [&] { return make_known_runs(plan, target, inputs, most_runs); });
}

/// `found` has the outputs of the last run, or of each hop with a full window.
std::string mismatch_of_runs(const ModelInterface& model, const KnownRuns& known,
                             std::string_view found) {
  const std::optional<Hop>& hop = model.workload().hop;
  if (!hop) return first_mismatch(model.outputs, known.outputs, found);
  std::size_t index = hop->hops_to_fill() - 1;
  for (const std::vector<Bytes>& expected : known.window_outputs) {
    const std::string mismatch = first_mismatch(model.outputs, expected, found);
    if (!mismatch.empty()) return cat("on ", window_text(*hop, index), ", ", mismatch);
    for (const Bytes& output : expected) found.remove_prefix(output.size());
    ++index;
  }
  return "";
}

TimedCore core_to_measure(const Profile& profile) {
  if (const auto core = timed_core(profile)) return *core;
  throw TargetError("the profile ", in_quotes(profile.name), " is for ",
                    profile.core.empty() ? "a 64-bit processor" : in_quotes(profile.core),
                    ", and only these cores can be measured: cortex-m0, -m0plus, -m3, -m4, -m7, "
                    "-m33, -m55 and -m85, and rv32imc with any further extensions.\n"
                    "'toolkit run --profile' times a model on this machine.");
}

/// A part of a plan has no outputs to compare, so its self-test runs, in an image of its own.
/// Returns nothing if every step agrees with the host.
std::string first_wrong_step(const FirmwareModel& model, const Target& target, const Board& board,
                             const std::vector<std::string>& library) {
  constexpr const char* kHarness = R"(#include "net_self_test.c"
#include "rig.h"

int main(void) {
  /* The emulator's counter wants this function in the image. */
  void (*volatile invoke)(void) = (void (*)(void))net_invoke;
  const int status = net_self_test();
  (void)invoke;
  const int32_t step = status == 0 ? -1 : status < NET_WRONG_STEP ? -2 : status - NET_WRONG_STEP;
  rig_write(&step, sizeof step);
  return 0;
}
)";
  const BuildFolder folder({});
  build_image(folder, board, emit_firmware({model}, target, {.name = model.name}), kHarness,
              library);
  prepare_counter(folder, read_image(folder, board.core), model.plan->timeline.steps.size(), {});
  const std::string output = run_image(folder, board, "").output;
  std::int32_t step = -2;
  if (output.size() == sizeof step) std::memcpy(&step, output.data(), sizeof step);
  if (step == -1) return "";
  return step < 0 ? "the steps differ from the host's"
                  : cat("step ", step, " differs from the host's");
}

Measurement measure_steps(const MeasureRequest& wanted, const Request& request, const Plan& plan,
                          const std::optional<FunctionStop>& stop) {
  const Profile& profile = request.profile;
  const TimedCore core = core_to_measure(profile);
  const Target target(profile, request.plugins, kNative);
  const FirmwareOptions options{.name = "net"};
  const std::vector<FirmwareModel> models{{options.name, file_name(wanted.model), &plan}};
  const Firmware firmware = emit_firmware(models, target, options);
  const std::vector<std::string> library = library_arguments(firmware, core, wanted.cmsis_nn);

  const SharedInterface shared(models, options);
  const ModelInterface model(shared, models.front(), 0);
  const KnownRuns known = runs_to_measure(wanted, plan, target);
  const std::string input = harness_input(model, known);
  const Board board =
      board_for(profile, core, firmware.footprint.constant_bytes + firmware.footprint.storage_bytes,
                plan.totals.ram_bytes + firmware.external_scratch_bytes + input.size());

  const std::string wrong_step =
      stop ? first_wrong_step({options.name, "", &plan, known}, target, board, library) : "";
  const BuildFolder folder(wanted.kept_folder);
  build_image(folder, board, firmware, harness_source(model, known), library);
  Measurement result{.core = core, .image = read_image(folder, core)};
  const std::size_t steps = plan.timeline.steps.size();
  prepare_counter(folder, result.image, steps, profile.flash);
  const BoardRun run = run_image(folder, board, input);
  result.mismatch = stop ? wrong_step : mismatch_of_runs(model, known, run.output);
  result.windows = known.window_outputs.size();
  result.counts = read_counts(folder, result.image, steps, core);
  result.stack_bytes = run.stack_bytes;
  result.stop = stop;
  if (stop) result.counts.steps.resize(stop->step);
  return result;
}

}  // namespace

void check_can_measure(const Profile& profile) { check_tools(core_to_measure(profile)); }

Measurement measure_plan(const MeasureRequest& wanted, const Request& request, const Plan& plan) {
  const auto stop = first_function(plan);
  if (!stop) return measure_steps(wanted, request, plan, {});
  if (stop->step == 0) {
    throw TargetError("'measure' stops at ", describe(*stop),
                      ", so there is nothing to measure; --from takes the layers after it");
  }
  return measure_steps(wanted, request, up_to(*stop, plan), stop);
}

}  // namespace toolkit
