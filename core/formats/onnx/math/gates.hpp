// Finds the activations that exporters spell out as x times a gate of x.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::math {

/// If this node ends a GELU or a hard swish, returns that as one operator. The
/// operators made for the earlier nodes are then dropped, unless something else needs them.
std::optional<Value> spelled_activation(Node& node);

}  // namespace toolkit::onnx::math
