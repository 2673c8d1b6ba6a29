#pragma once

#include "core/formats/onnx/layers/weights.hpp"
#include "core/formats/onnx/layers/window.hpp"

namespace toolkit::onnx::layers {

/// Adds a convolution over one to three axes, with operands and a result in ONNX's layout. The
/// shape of the weights gives the number of groups.
Value convolve(Builder& builder, const Value& image, const Weighting& layer,
               const std::vector<Sweep>& sweeps, const std::optional<Encoding>& result = {});

/// Throws unless both have the same one to three spatial axes, and types that go together.
void check_convolution(const Value& image, const Value& weights);

/// Returns the options that TFLite's convolutions share, for two or three sweeps.
Options window_options(const std::vector<Sweep>& sweeps, bool is_same, std::int64_t activation);

}  // namespace toolkit::onnx::layers
