// This writes the program that prints each step's cycles on a real board.
#pragma once

#include "core/emit/interface.hpp"

namespace toolkit {

/// Returns the header's part, which also turns the trace on.
std::string cycles_declarations(const SharedInterface& shared);

/// Returns the C that follows the include of the header.
std::string cycles_main(const std::vector<ModelInterface>& models, bool with_main);

}  // namespace toolkit
