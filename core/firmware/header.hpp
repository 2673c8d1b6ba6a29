#pragma once

#include "core/emit/interface.hpp"

namespace toolkit {

/// Returns the header that users include, after its first line.
std::string firmware_header(const SharedInterface& shared,
                            const std::vector<ModelInterface>& models,
                            const std::set<std::string>& functions, bool with_cycles_main);

}  // namespace toolkit
