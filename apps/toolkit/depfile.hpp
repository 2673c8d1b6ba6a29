#pragma once

#include <string>

#include "apps/toolkit/firmware_request.hpp"

namespace toolkit {

/// For --depfile: a rule of Make, by which NAME.c depends on every file that shaped the firmware.
/// Throws if that flag names one of them, or one of the firmware's.
std::string dependency_rule(const Arguments& arguments, const FirmwareRequest& wanted,
                            const Request& request, const Firmware& firmware);

}  // namespace toolkit
