// These are the shapes of the outputs and of the state of TFLM's Signal operators.
#pragma once

#include <optional>
#include <vector>

#include "core/shapes/shape_query.hpp"

namespace toolkit {

/// Returns nothing for any other operator, and for operands or options that the usual definition
/// does not take. An output keeps the file's fixed shape if that has the right size.
std::optional<OutputShapes> signal_output_shapes(const ShapeQuery& query);

/// Returns the variables for the state that TFLM keeps inside the operator. They start as zeros.
std::vector<Tensor> signal_state(const ShapeQuery& query);

}  // namespace toolkit
