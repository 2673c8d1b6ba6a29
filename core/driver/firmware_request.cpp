#include "core/driver/firmware_request.hpp"

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/copies/copy_planner.hpp"
#include "core/firmware/footprint.hpp"
#include "core/firmware/known_runs.hpp"
#include "core/packages/output_folder.hpp"
#include "core/recordings/recording_files.hpp"
#include "core/report/summary.hpp"

namespace toolkit {
namespace {

std::vector<const Plan*> plans_of(const std::vector<PlannedFile>& files) {
  std::vector<const Plan*> plans;
  plans.reserve(files.size());
  for (const PlannedFile& file : files) plans.push_back(&file.plan);
  return plans;
}

std::vector<Region> regions_of(const std::vector<PlannedFile>& files) {
  return map_memories(plans_of(files));
}

/// Kernels need their weights at fixed addresses, which a caller's arena does not have.
PlannedFile suited_to(const FirmwareRequest& wanted, PlannedFile file) {
  if (wanted.options.caller_arena) file.plan = without_copies_from_flash(std::move(file.plan));
  return file;
}

/// The request, with each memory and the budget smaller by the state that the other models keep.
Request beside_the_others(Request request, const std::vector<Region>& regions, const Plan& plan) {
  std::optional<std::uint64_t>& budget = request.options.budget;
  request.profile.memories.clear();
  for (std::size_t i = 0; i < regions.size(); ++i) {
    Memory& memory = request.profile.memories.emplace_back(regions[i].memory);
    const MemoryUse& own = plan.placement.memories[i];
    const std::uint64_t others =
        regions[i].bytes - regions[i].working_bytes - (own.total_bytes - own.arena_bytes);
    if (memory.size) memory.reserved = std::min(*memory.size, memory.reserved + others);
    if (budget) *budget -= std::min(*budget, others);
  }
  return request;
}

std::string shared_misfit(const std::vector<Region>& regions, std::optional<std::uint64_t> budget) {
  const auto misfit = [](const std::string& where, std::uint64_t working_bytes, std::uint64_t bytes,
                         std::uint64_t excess) {
    return cat("the models do not fit together: in ", where, " the largest arena takes ",
               grouped(working_bytes), " bytes and their state ", grouped(bytes - working_bytes),
               ", which is ", grouped(excess), " too many.\n");
  };
  std::uint64_t working_bytes = 0;
  std::uint64_t bytes = 0;
  for (const Region& region : regions) {
    if (region.shortfall() != 0) {
      return misfit(in_quotes(region.memory.name), region.working_bytes, region.bytes,
                    region.shortfall());
    }
    working_bytes += region.working_bytes;
    bytes += region.bytes;
  }
  return budget && bytes > *budget ? misfit("the budget", working_bytes, bytes, bytes - *budget)
                                   : "";
}

/// The models share their kernels' code and equal constants.
std::uint64_t shared_flash_excess(const std::vector<PlannedFile>& files, const Request& request) {
  const auto limit = allowance_of(request.options.budgets, request.profile).flash_bytes;
  if (!limit || files.size() == 1) return 0;
  const Target target(request.profile, request.plugins, kNative);
  return excess(footprint_of(plans_of(files), target).flash_bytes(), limit);
}

/// Plans one model again beside the others, with `flash_to_save` less flash if it can.
void replan(std::size_t index, std::uint64_t flash_to_save, const FirmwareRequest& wanted,
            const Request& request, const FilePlanner& read_and_plan, PlannedFirmware& planned) {
  PlannedFile& file = planned.files[index];
  Request smaller = beside_the_others(request, planned.regions, file.plan);
  if (flash_to_save != 0) {
    smaller.options.budgets.flash_bytes = excess(file.plan.footprint.flash_bytes(), flash_to_save);
  }
  file = suited_to(wanted, read_and_plan(wanted.models[index], smaller));
  for (std::size_t memory = 0; memory < planned.regions.size(); ++memory)
    file.plan.workload.profile.memories[memory] = planned.regions[memory].memory;
  file.plan.budget = request.options.budget;
  hold_to(request.options.budgets, file.plan);
}

void fit_together(const FirmwareRequest& wanted, const Request& request,
                  const FilePlanner& read_and_plan, PlannedFirmware& planned) {
  if (!shared_misfit(planned.regions, request.options.budget).empty()) {
    for (std::size_t i = 0; i < planned.files.size(); ++i)
      replan(i, 0, wanted, request, read_and_plan, planned);
    planned.regions = regions_of(planned.files);
  }
  std::uint64_t over = shared_flash_excess(planned.files, request);
  for (std::size_t i = 0; i < planned.files.size() && over != 0; ++i) {
    replan(i, over, wanted, request, read_and_plan, planned);
    planned.regions = regions_of(planned.files);
    over = shared_flash_excess(planned.files, request);
  }
  planned.misfit = shared_misfit(planned.regions, request.options.budget);
  if (over != 0) {
    planned.misfit += cat("the models do not fit together: their constants and code take ",
                          counted(over, "byte"), " more flash than there is.\n");
  }
  for (std::size_t i = 0; i < planned.files.size() && planned.misfit.empty(); ++i) {
    if (planned.files[i].plan.overruns.any())
      planned.misfit = "beside the other models: " +
                       misfit_report(planned.files[i].plan, file_name(wanted.models[i]));
  }
}

/// No plan counts the code that options such as the hook add. Only the constants of stored plans
/// must fit, since an estimate may change with the release.
void check_flash(const Footprint& footprint, const Request& request, bool is_stored) {
  const auto limit = allowance_of(request.options.budgets, request.profile).flash_bytes;
  const std::uint64_t bytes = is_stored ? footprint.constant_bytes : footprint.flash_bytes();
  if (const std::uint64_t over = excess(bytes, limit); over != 0) {
    throw TargetError(
        is_stored ? "the firmware's constants need " : "with its options, the firmware needs ",
        counted(bytes, "byte"), " of flash: ", grouped(over), " too many. Nothing was written.");
  }
}

}  // namespace

FirmwareRequest with_names(FirmwareRequest wanted, const std::optional<std::string>& given) {
  if (wanted.models.empty()) throw UsageError("MODEL is missing");
  const bool several = wanted.models.size() > 1;
  if (!wanted.test_inputs.empty() && (several || !wanted.self_test))
    throw UsageError("--input is for the --self-test of one model");
  const std::string name = given.value_or(several ? "models" : firmware_name_for(wanted.models[0]));
  if (const char* fault = firmware_name_fault(name))
    throw UsageError("the name ", in_quotes(name), " cannot be used: ", fault);
  check_package_name(wanted.package, name);
  wanted.options.name = name;

  for (const std::string& model : wanted.models) {
    const std::string prefix = several ? cat(name, "_", firmware_name_for(model)) : name;
    if (std::ranges::count(wanted.prefixes, prefix) != 0)
      throw UsageError("two models would both be called ", prefix, "; rename one file");
    wanted.prefixes.push_back(prefix);
  }
  return wanted;
}

std::uint64_t PlannedFirmware::ram_bytes() const {
  std::uint64_t bytes = 0;
  for (const Region& region : regions) bytes += region.bytes;
  return bytes;
}

PlannedFirmware plan_firmware(const FirmwareRequest& wanted, const Request& request,
                              const FilePlanner& read_and_plan) {
  PlannedFirmware planned;
  for (const std::string& path : wanted.models) {
    const PlannedFile& file =
        planned.files.emplace_back(suited_to(wanted, read_and_plan(path, request)));
    if (!file.plan.fits())
      planned.misfit += misfit_report(file.plan, file_name(path)) + file.advice;
  }
  planned.regions = regions_of(planned.files);
  if (planned.misfit.empty()) fit_together(wanted, request, read_and_plan, planned);
  return planned;
}

PlannedFirmware firmware_of_plans(const FirmwareRequest& wanted, std::vector<PlannedFile> files) {
  PlannedFirmware planned{.files = std::move(files), .is_stored = true};
  for (std::size_t i = 0; i < planned.files.size(); ++i) {
    planned.files[i] = suited_to(wanted, std::move(planned.files[i]));
    const Plan& plan = planned.files[i].plan;
    if (!plan.fits()) planned.misfit += misfit_report(plan, file_name(wanted.models[i]));
  }
  planned.regions = regions_of(planned.files);
  if (planned.misfit.empty()) planned.misfit = shared_misfit(planned.regions, {});
  return planned;
}

Firmware make_firmware(const FirmwareRequest& wanted, const Request& request,
                       const PlannedFirmware& planned) {
  const Target target(request.profile, request.plugins, kNative);
  std::vector<FirmwareModel> models;
  for (std::size_t i = 0; i < planned.files.size(); ++i) {
    const Plan& plan = planned.files[i].plan;
    models.push_back({wanted.prefixes[i], file_name(wanted.models[i]), &plan});
    if (!wanted.self_test) continue;
    const auto inputs = read_test_inputs(wanted.test_inputs, plan.workload);
    const char* context =
        inputs ? ": the self-test" : ": the self-test's made-up input (see --input)";
    models.back().self_test = with_context(wanted.models[i] + context,
                                           [&] { return make_known_runs(plan, target, inputs); });
  }
  Firmware firmware = emit_package(wanted.package, models, target, wanted.options);
  check_flash(firmware.footprint, request, planned.is_stored);
  return firmware;
}

void write_firmware(const std::filesystem::path& folder, const FirmwareRequest& wanted,
                    const Firmware& firmware, const Warn& warn) {
  warn(write_package(folder, wanted.package, wanted.options.name, firmware.files));
}

}  // namespace toolkit
