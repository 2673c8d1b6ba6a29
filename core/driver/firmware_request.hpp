// From model files to their C, for the commands that emit.
#pragma once

#include <functional>

#include "core/driver/request.hpp"
#include "core/emit/memory_map.hpp"
#include "core/packages/package.hpp"

namespace toolkit {

struct FirmwareRequest {
  std::vector<std::string> models;
  std::vector<std::string> prefixes;  // one for each model
  FirmwareOptions options;
  bool self_test = false;
  std::vector<std::string> test_inputs;
  Package package = Package::cmake;
};

/// Fills in the name, which by default comes from the models' files, and the prefixes. Throws a
/// UsageError for a request that cannot be met.
FirmwareRequest with_names(FirmwareRequest wanted, const std::optional<std::string>& given);

struct PlannedFirmware {
  std::vector<PlannedFile> files;
  std::vector<Region> regions;
  bool is_stored = false;
  std::string misfit;  // empty if all fit together

  std::uint64_t ram_bytes() const;
};

using FilePlanner = std::function<PlannedFile(const std::string& path, Request request)>;

PlannedFirmware plan_firmware(const FirmwareRequest& wanted, const Request& request,
                              const FilePlanner& read_and_plan);

/// Takes the plans as they are, even if they do not fit together.
PlannedFirmware firmware_of_plans(const FirmwareRequest& wanted, std::vector<PlannedFile> files);

Firmware make_firmware(const FirmwareRequest& wanted, const Request& request,
                       const PlannedFirmware& planned);

/// It replaces only what Toolkit wrote, and removes the files that only an earlier firmware had.
void write_firmware(const std::filesystem::path& folder, const FirmwareRequest& wanted,
                    const Firmware& firmware, const Warn& warn);

}  // namespace toolkit
