// Operators that make, pick or rearrange elements, and control flow.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::movement {

OperatorTable table();

// These are in sources.cpp.
Converter constant, constant_of_shape, range, shape_of;

// These are in views.cpp.
Converter flatten, identity, reshape, squeeze, transpose, unsqueeze;

// These are in copies.cpp.
Converter concat, expand_to, gather_along, slice_of;

// These are in control_flow.cpp.
Converter branch;

}  // namespace toolkit::onnx::movement
