// These are CONV_3D and CONV_3D_TRANSPOSE.
#pragma once

#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/record.hpp"

namespace toolkit::plugins::portable {

std::span<const Record> volume_records();
void count_volume_work(const Counting& counting);

}  // namespace toolkit::plugins::portable
