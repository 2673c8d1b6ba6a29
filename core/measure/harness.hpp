// This is the `main` that runs a model on the rig.
#pragma once

#include "core/emit/interface.hpp"

namespace toolkit {

/// The program reads harness_input, and writes the last run's outputs one after another. With
/// --hop, it writes those of each run with a full window.
std::string harness_source(const ModelInterface& model, const KnownRuns& known);

std::string harness_input(const ModelInterface& model, const KnownRuns& known);

}  // namespace toolkit
