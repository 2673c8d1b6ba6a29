// Folds the nodes that follow a float32 layer into it.
#pragma once

#include "core/formats/onnx/layers/weights.hpp"
#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::layers {

/// Says where a layer's result has its channels.
struct ChannelAxis {
  std::size_t rank;
  std::size_t axis;
};

/// Absorbs each BatchNormalization, and each Add, Sub, Mul and Div by a constant for each channel,
/// and then an activation. The layer must give the node's result.
Weighting with_followers(Node& node, const Value& input, Weighting layer, ChannelAxis channels);

}  // namespace toolkit::onnx::layers
