#pragma once

#include "core/packages/contents.hpp"

namespace toolkit {

/// Gives the firmware the files of an ESP-IDF component.
void lay_out_for_esp_idf(const PackageContents& contents, Firmware& firmware);

}  // namespace toolkit
