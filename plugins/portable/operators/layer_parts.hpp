// This is what the records of layers, reductions and recurrent layers share.
#pragma once

#include <functional>
#include <initializer_list>

#include "plugins/portable/operators/builder.hpp"
#include "toolkit/quantize.hpp"
#include "toolkit/support/window.hpp"

namespace toolkit::plugins::portable {

template <class Params>
struct TypedKernel {
  tk_type type;
  NamedKernel<Params> kernel;
};

template <class Params>
NamedKernel<Params> kernel_for(const sdk::Tensor& input,
                               std::initializer_list<TypedKernel<Params>> kernels) {
  const auto* found = std::ranges::find(kernels, input.type(), &TypedKernel<Params>::type);
  if (found == kernels.end()) throw Unsupported("there is no kernel for " + input.type_name());
  return found->kernel;
}

/// Quantised types have 8 or 16 bits.
bool is_quantized_type(const sdk::Tensor& tensor);
/// It declines quantised features without a usable scale, and int16 ones whose zero point is not 0.
void require_features(const sdk::Tensor& tensor);
/// It declines weights of another type, and empty ones.
void require_weights(const sdk::Tensor& weights, Types types);
/// It declines a factor of 2^max_shift or more.
sdk::FixedPoint checked_factor(double real, int max_shift = 30);
/// It divides by `count` within the multiplier, keeping as many of its bits as TFLite does.
sdk::FixedPoint divided(sdk::FixedPoint factor, std::int64_t count);
/// It returns the clamp of the fused activation. It declines one that is no clamp.
std::pair<float, float> real_activation_range(const sdk::Operator& op);
std::pair<float, float> real_activation_range(std::int64_t activation);
/// It declines a window whose positions do not fit 32 bits.
void require_modest_window(const Window& window);

/// It lets the kernel take its input by rows, keeping this many bytes between calls.
void accumulate_rows(sdk::Kernel& kernel, std::int64_t bytes);

template <class Params, class Axis>
void set_axis(LayerOf<Params>* layer, Axis& axis, const std::string& name, const WindowAxis& from) {
  layer->set(axis.input, (name + ".input").c_str(), from.input);
  layer->set(axis.output, (name + ".output").c_str(), from.output);
  layer->set(axis.taps, (name + ".taps").c_str(), from.taps);
  layer->set(axis.stride, (name + ".stride").c_str(), from.stride);
  layer->set(axis.dilation, (name + ".dilation").c_str(), from.dilation);
  layer->set(axis.padding, (name + ".padding").c_str(), from.padding);
}

template <class Params>
void set_window(LayerOf<Params>* layer, const Window& window) {
  require_modest_window(window);
  TKP_SET(layer, window.batches, window.batches);
  set_axis(layer, layer->params.window.rows, "window.rows", window.rows);
  set_axis(layer, layer->params.window.columns, "window.columns", window.columns);
  TKP_SET(layer, window.input_channels, window.input_channels);
  TKP_SET(layer, window.output_channels, window.output_channels);
}

/// It returns exp(x) in Q0.31, rounded as in TFLite, of an x that is not positive.
std::int32_t fixed_exp(std::int32_t x, int integer_bits);

/// It returns the 513 samples of `function` that tkp_interpolate_s16 takes, for an output whose
/// steps are `output_scale` apart.
std::vector<std::int16_t> samples_of(const std::function<float(float)>& function, float first,
                                     float last, float output_scale);

/// These build SOFTMAX and LOG_SOFTMAX, and L2_NORMALIZATION.
LayerPointer build_softmax(const sdk::Operator& op, const sdk::Values& values, sdk::Kernel& kernel);
LayerPointer build_l2_normalization(const sdk::Operator& op, const sdk::Values& values,
                                    sdk::Kernel& kernel);

}  // namespace toolkit::plugins::portable
