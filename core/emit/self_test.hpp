// A known run, and the C that repeats it on the device.
#pragma once

#include "core/emit/constants.hpp"
#include "core/emit/interface.hpp"

namespace toolkit {

/// Runs the plan here. Without `inputs` it makes some up: noise, but zeros for what may be an
/// index.
KnownRun make_known_run(const Plan& plan, const Target& target,
                        std::optional<std::vector<Bytes>> inputs);

/// Defines TK_CHECK(step, address, size, checksum), which does nothing in an ordinary build.
std::string step_check_prelude(const SharedInterface& shared);

/// Defines the self-test of each model, through the header's functions alone.
std::string self_test_functions(const std::vector<ModelInterface>& models, ConstantPool& constants);

}  // namespace toolkit
