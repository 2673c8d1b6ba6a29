// This is what ONE's runtimes do when they are built with CMSIS-NN.
#pragma once

#include "plugins/cmsisnn/library.hpp"
#include "toolkit/plugin.hpp"

namespace toolkit::cmsisnn {

sdk::Answer choose_for_one(const sdk::Operator& op, const Build& build);

}  // namespace toolkit::cmsisnn
