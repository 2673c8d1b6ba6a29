#pragma once

#include "core/packages/contents.hpp"

namespace toolkit {

/// Gives the firmware the files of a Zephyr module.
void lay_out_for_zephyr(const PackageContents& contents, Firmware& firmware);

}  // namespace toolkit
