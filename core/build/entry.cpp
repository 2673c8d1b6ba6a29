#include "core/build/entry.hpp"

#include "core/advice/advice.hpp"
#include "core/base/error.hpp"
#include "core/base/exit_code.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"
#include "core/base/output_guard.hpp"
#include "core/graph/fingerprint.hpp"
#include "core/report/plan_html.hpp"
#include "core/report/summary.hpp"
#include "core/runtimes/planned_model.hpp"
#include "core/runtimes/tflm_header.hpp"
#include "core/stored/plan_json.hpp"
#include "core/target/profile.hpp"

namespace toolkit {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStampName = ".toolkit-build.json";
constexpr const char* kPlanName = "plan.json";

std::string file_digest(const fs::path& path) {
  return text_digest(read_file(path, limits::kRunBytes).text());
}

/// Of all that decides the entry's bytes. No path is part of it, so a project may move.
std::string inputs_digest(const BuildEntry& entry, const Request& request) {
  const std::string& model = entry.firmware.models.front();
  const Bytes content = read_file(model, limits::kModelBytes);
  std::vector<std::string> parts{entry.model, file_name(model), text_digest(content.text()),
                                 profile_text(request.profile)};
  for (const std::string& file : weight_files_of(model, content))
    parts.push_back(file_digest(file));
  for (const std::string& program : programs_behind(request)) parts.push_back(file_digest(program));
  for (const OutputKind kind : entry.outputs) parts.push_back(cat(static_cast<int>(kind)));
  for (const std::string& input : entry.firmware.test_inputs) parts.push_back(file_digest(input));
  parts.push_back(entry.settings);
  return text_digest(join(parts, "\n"));
}

std::optional<BuildResult> read_stamp(const fs::path& folder) {
  if (std::error_code absent; !fs::is_regular_file(folder / kStampName, absent)) return {};
  return read_result(read_file(folder / kStampName, limits::kPlanBytes).text());
}

bool is_intact(const fs::path& folder, const std::pair<const std::string, std::string>& file) {
  std::error_code absent;
  return stays_in_folder(file.first) && fs::is_regular_file(folder / file.first, absent) &&
         file_digest(folder / file.first) == file.second;
}

BuildFigures figures_of(const Plan& plan) {
  const auto is_fallback = [&](OperatorRef step) {
    return !plan.workload.kernel(step).rejections.empty();
  };
  const std::optional<std::uint64_t> cycles = plan.totals.cycles();
  return {.runtime = plan.workload.runtime.name,
          .arena_bytes = plan.totals.arena_bytes,
          .ram_bytes = plan.totals.ram_bytes,
          .flash_bytes = plan.footprint.flash_bytes(),
          .fallbacks =
              static_cast<std::uint64_t>(std::ranges::count_if(plan.timeline.steps, is_fallback)),
          .shortfall_bytes = plan.shortfall_bytes,
          .fits = plan.fits(),
          .cycles = cycles,
          .milliseconds = cycles ? milliseconds_of(*cycles, plan.workload.profile) : std::nullopt,
          .stack_bytes = plan.footprint.stack_bytes};
}

/// Fills in the result's figures and messages.
std::vector<OutputFile> make_files(const BuildEntry& entry, const Request& request,
                                   BuildResult& result) {
  const FirmwareRequest& wanted = entry.firmware;
  const std::string& name = wanted.options.name;
  const PlannedFirmware planned = plan_firmware(wanted, request, plan_file);
  const auto& [model, plan, advice] = planned.files.front();
  result.figures = figures_of(plan);
  result.warnings = plan.workload.warnings;
  if (!plan.fits()) {
    result.exit_code = kTargetTooSmall;
    result.error = planned.misfit;
  }

  std::vector<OutputFile> files;
  const auto wants = [&](OutputKind kind) { return entry.outputs.contains(kind); };
  if (wants(OutputKind::json)) files.push_back({kPlanName, plan_json(plan, model.graph)});
  if (wants(OutputKind::report))
    files.push_back(
        {"report.html", plan_html(plan, file_name(wanted.models.front()), advice, model.notes)});

  if (!plan.fits()) return files;
  if (wants(OutputKind::c)) {
    Firmware firmware = make_firmware(wanted, request, planned);
    result.figures->flash_bytes = firmware.footprint.flash_bytes();
    result.figures->stack_bytes = firmware.footprint.stack_bytes;
    std::ranges::move(folder_warnings(wanted.package, folder_of(entry)),
                      std::back_inserter(result.warnings));
    std::ranges::move(firmware.files, std::back_inserter(files));
  } else if (wants(OutputKind::tflite) || wants(OutputKind::header) || wants(OutputKind::circle)) {
    const Bytes bytes = write_planned_model(model, plan);
    if (wants(OutputKind::tflite)) files.push_back({name + ".tflite", std::string(bytes.text())});
    if (wants(OutputKind::circle)) files.push_back({name + ".circle", std::string(bytes.text())});
    if (wants(OutputKind::header)) files.push_back({name + ".h", tflm_header(plan, bytes, name)});
  }
  return files;
}

OutputFormat format_of_file(const std::string& name) {
  const std::string extension = lowercase_extension(name);
  if (name == kPlanName) return OutputFormat::plan;
  if (extension == ".html") return OutputFormat::report;
  if (extension == ".tflite" || extension == ".circle") return OutputFormat::planned_model;
  return OutputFormat::source;
}

void update(const BuildConfig& config, const BuildEntry& entry, bool force, BuildResult& result) {
  const fs::path folder = config.output_folder / folder_of(entry);
  const Request request =
      with_target(entry.request, entry.profile, find_plugins(entry.plugin_folders), config.folder);
  const std::string digest = inputs_digest(entry, request);
  const BuildResult earlier = read_stamp(folder).value_or(BuildResult{});
  if (!force && earlier.inputs_digest == digest &&
      std::ranges::all_of(earlier.files,
                          [&](const auto& file) { return is_intact(folder, file); })) {
    result = earlier;
    result.reused = true;
    return;
  }

  std::vector<OutputFile> files = make_files(entry, request, result);
  BuildResult stamp = result;
  stamp.inputs_digest = digest;
  for (const OutputFile& file : files) {
    check_not_among(folder / file.name, {entry.firmware.models.front(), request.profile.origin});
    check_may_replace(folder / file.name, format_of_file(file.name));
    stamp.files[file.name] = text_digest(file.content);
  }
  files.push_back({kStampName, write_result(stamp)});
  write_file_set(folder, files);
  result = stamp;
  // Or C for an earlier plan would stay beside a plan that does not fit.
  for (const auto& file : earlier.files) {
    if (!result.files.contains(file.first) && is_intact(folder, file))
      remove_output(folder, file.first);
  }
}

}  // namespace

BuildResult build_entry(const BuildConfig& config, const BuildEntry& entry, bool force) {
  BuildResult result;
  try {
    update(config, entry, force, result);
  } catch (const std::exception& error) {
    result.exit_code =
        dynamic_cast<const TargetError*>(&error) != nullptr ? kTargetTooSmall : kBadInput;
    result.error = error.what();
  }
  return result;
}

}  // namespace toolkit
