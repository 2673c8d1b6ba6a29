// This is what ONE's runtimes, luci-interpreter and onert-micro, have in common on every platform.
#pragma once

#include "toolkit/plugin.hpp"

namespace toolkit::plugins {

/// This is ONE's kernel with no platform's im2col or transposes: only SVDF has scratch.
sdk::Answer one_reference(const sdk::Operator& op);

}  // namespace toolkit::plugins
