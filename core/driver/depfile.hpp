#pragma once

#include <string>

#include "core/driver/firmware_request.hpp"

namespace toolkit {

struct Depfile {
  std::string path;
  std::filesystem::path firmware_folder;
  std::optional<std::string> profile;  // It is the name or path that the user gave.
  std::vector<std::string> plans;
  std::vector<std::string> weight_files;
};

/// Returns a rule of Make, by which NAME.c depends on every file that shaped the firmware. Throws
/// if the depfile would replace one of them, or one of the firmware's.
std::string dependency_rule(const Depfile& depfile, const FirmwareRequest& wanted,
                            const Request& request, const Firmware& firmware);

}  // namespace toolkit
