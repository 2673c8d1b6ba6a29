#pragma once

#include "core/packages/contents.hpp"

namespace toolkit {

/// Gives the firmware the files of an Arduino library of the 1.5 format, which PlatformIO takes
/// too.
void lay_out_for_arduino(const PackageContents& contents, Firmware& firmware);

}  // namespace toolkit
