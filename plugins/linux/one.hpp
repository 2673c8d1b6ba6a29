// This is the scratch that ONE's kernels for Linux take.
#pragma once

#include "toolkit/plugin.hpp"

namespace toolkit::linux_plugin {

sdk::Answer choose_for_one(const sdk::Operator& op);

}  // namespace toolkit::linux_plugin
