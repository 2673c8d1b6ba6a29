// A list keeps its length, and its items their shape, however it is written or passed on. So it
// is one tensor, with the items along its first axis.
#pragma once

#include "core/shapes/shape_inference.hpp"

namespace toolkit {

/// Infers all shapes, and gives each list the type and shape of that tensor. Throws an InputError
/// with the cause for a list that has none.
InferredShapes infer_shapes_with_lists(Graph& graph, ShapeRequest request);

}  // namespace toolkit
