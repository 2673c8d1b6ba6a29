// ONNX's numbers for the types of elements.
#pragma once

#include <optional>
#include <string>

#include "core/graph/element_type.hpp"

namespace toolkit::onnx {

/// Returns nothing for a type that not even a constant may have.
std::optional<ElementType> element_type_of(std::int64_t data_type);

std::string data_type_name(std::int64_t data_type);

}  // namespace toolkit::onnx
