#pragma once

#include "apps/flags/arguments.hpp"
#include "core/driver/firmware_request.hpp"

namespace toolkit {

std::vector<Flag> firmware_flags();

/// The operands are the models.
FirmwareRequest read_firmware_request(const Arguments& arguments);

}  // namespace toolkit
