#include <algorithm>
#include <cmath>

#include "plugins/portable/irregular/irregular.hpp"
#include "plugins/portable/kernels/irregular/tkp_rescale.h"
#include "plugins/portable/operators/layer_parts.hpp"

namespace toolkit::plugins::portable {
namespace {

float float_option(const sdk::Operator& op, const char* name) {
  return static_cast<float>(op.options().real(name));
}

}  // namespace

LayerPointer build_fake_quant(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  expect_shape(op.output(), extents_of(op.input(0)));
  const std::int64_t bits = op.options().integer("num_bits");
  require(bits >= 2 && bits <= 16, "it must have 2 to 16 bits");
  const float lowest = op.options().flag("narrow_range") ? 1 : 0;
  const auto highest = static_cast<float>((1 << bits) - 1);
  const float least = float_option(op, "min");
  const float step = (float_option(op, "max") - least) / (highest - lowest);
  require(step > 0 && std::isnormal(step), "its minimum must be below its maximum");
  // The range moves, so that 0 lies on the grid.
  const float zero = std::round(std::clamp(lowest - least / step, lowest, highest));
  auto layer = TKP_LAYER_OF(op, "tkp_rescale.c", tkp_grid_params, tkp_fake_quant);
  TKP_SET(layer, elements, op.output().elements());
  TKP_SET(layer, least, (lowest - zero) * step);
  TKP_SET(layer, most, (highest - zero) * step);
  TKP_SET(layer, step, step);
  TKP_SET(layer, inverse_step, 1 / step);
  return layer;
}

LayerPointer build_response_norm(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const Extents shape = extents_of(op.input(0));
  const std::int64_t channels = op.input(0).dim(-1);
  const std::int64_t radius = op.options().integer("radius");
  expect_shape(op.output(), shape);
  expect(radius >= 0, "its radius is negative");
  auto layer = TKP_LAYER_OF(op, "tkp_rescale.c", tkp_response_params, tkp_response_norm);
  TKP_SET(layer, pixels, elements_of(shape, 0, shape.size() - 1));
  TKP_SET(layer, channels, channels);
  TKP_SET(layer, radius, std::min(radius, channels));
  TKP_SET(layer, bias, float_option(op, "bias"));
  TKP_SET(layer, alpha, float_option(op, "alpha"));
  TKP_SET(layer, beta, float_option(op, "beta"));
  return layer;
}

LayerPointer build_instance_norm(const sdk::Operator& op, const sdk::Values&, sdk::Kernel& kernel) {
  const sdk::Tensor input = op.input(0);
  require(input.rank() == 3 || input.rank() == 4, "the input must have 3 or 4 dimensions");
  expect_shape(op.output(), extents_of(input));
  // ONE takes rank 3 from ONNX, and leaves its channels first.
  const bool is_image = input.rank() == 4;
  const std::int64_t channels = input.dim(is_image ? 3 : 1);
  const std::int64_t size = is_image ? input.dim(1) * input.dim(2) : input.dim(2);
  const auto step_of = [&](const sdk::Tensor& factors) {
    expect(factors.elements() == 1 || factors.elements() == channels,
           "gamma and beta must have one value, or one for each channel");
    return factors.elements() == 1 ? 0 : 1;
  };
  if (input.size() != 0) kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  const auto [least, most] = real_activation_range(op);
  auto layer = TKP_LAYER_OF(op, "tkp_rescale.c", tkp_instance_params, tkp_instance_norm);
  TKP_SET(layer, batches, input.dim(0));
  TKP_SET(layer, channels, channels);
  TKP_SET(layer, size, size);
  TKP_SET(layer, channel_stride, is_image ? 1 : size);
  TKP_SET(layer, value_stride, is_image ? channels : 1);
  TKP_SET(layer, gamma_step, step_of(op.input(1)));
  TKP_SET(layer, beta_step, step_of(op.input(2)));
  TKP_SET(layer, epsilon, float_option(op, "epsilon"));
  TKP_SET(layer, least, least);
  TKP_SET(layer, most, most);
  return layer;
}

}  // namespace toolkit::plugins::portable
