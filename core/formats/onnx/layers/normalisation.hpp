#pragma once

#include "core/formats/onnx/layers/steps.hpp"
#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::layers {

/// Returns what a BatchNormalization does to each of its channels.
Affine batch_affine(Node& node, std::int64_t channels);

}  // namespace toolkit::onnx::layers
