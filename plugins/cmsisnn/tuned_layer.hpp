// A layer with weights, as the kernels of kernels/ see it.
#pragma once

#include <string>
#include <vector>

#include "plugins/cmsisnn/library.hpp"
#include "plugins/common/window.hpp"

namespace toolkit::cmsisnn {

struct TunedLayer {
  enum class Form { conv, pointwise, dense, depthwise };

  Form form = Form::conv;
  Core core = Core::dsp;
  plugins::Window window{};   // of a dense layer: one row, with a pixel for each batch
  std::int64_t products = 0;  // in the sum of one output
  std::int64_t depth = 0;     // these three are as in tkt_weights and tkt_conv_params
  std::int64_t step = 0;
  std::int64_t pixels = 0;  // the most that one call of the loop gets

  /// The DSP loop widens two pixels at a time into scratch.
  std::int64_t wide_bytes() const {
    return core == Core::dsp && form != Form::depthwise && pixels > 1 ? 4 * depth : 0;
  }
  /// Widening overwrites only what it has read of the first patch, so the two may overlap.
  std::int64_t patches_at() const { return wide_bytes() / 4 * 3; }
  std::int64_t rows_at() const { return patches_at() + pixels * step; }
  /// Whether the channels of several neighbouring pixels fill one vector of a depthwise filter.
  bool joins_pixels() const {
    return core == Core::mve && form == Form::depthwise && window.columns.stride == 1 &&
           window.input_channels < depth && depth % window.input_channels == 0;
  }
};

/// For a convolution or dense layer that `choose_tuned` accepts.
TunedLayer tuned_layer(const sdk::Operator& op, Core core);

/// The name of its kernel.
const char* function_of(TunedLayer::Form form);

/// A layer's constants, and the loop of tkt_dsp.h or tkt_mve.h that reads them.
struct PackedLayer {
  std::vector<std::uint32_t> words;
  std::string macro;
  std::vector<std::int64_t> traits;  // the macro's arguments after the name
};

PackedLayer pack_layer(const TunedLayer& layer, const sdk::Operator& op, const sdk::Values& values);

}  // namespace toolkit::cmsisnn
