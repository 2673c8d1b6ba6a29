// This is what the C of a plan for --hop has beyond that of a whole model.
#pragma once

#include "core/emit/addresses.hpp"

namespace toolkit {

/// Returns the statements that end invoke after a run without a fault: they count the hop, and
/// return whether the window is full.
std::string count_hop(const ModelInterface& model, const Addresses& addresses);

/// They are those of invoke, with a pointer to the new frames of each input.
std::vector<Parameter> push_parameters(const ModelInterface& model, const std::string& lead);
std::string push_body(const ModelInterface& model);

}  // namespace toolkit
