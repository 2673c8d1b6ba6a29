#include "core/formats/onnx/layers/convolution.hpp"

#include <algorithm>

#include "core/formats/onnx/layers/followers.hpp"
#include "core/formats/onnx/layers/table.hpp"
#include "core/formats/onnx/values/rearrange.hpp"
#include "core/graph/geometry.hpp"

namespace toolkit::onnx::layers {
namespace {

/// CONV_3D has no groups, so each is an operator.
Value convolve_volume(Builder& builder, const Value& volume, const Weighting& layer,
                      const Options& options) {
  require_type(volume, {ElementType::float32});
  const std::int64_t depth = layer.weights.shape[1];
  const std::int64_t groups = volume.shape[4] / depth;
  const std::int64_t filters = layer.weights.shape[0] / groups;
  Values parts;
  for (std::int64_t group = 0; group < groups; ++group) {
    const Stretch own{group * filters, filters};
    parts.push_back(
        builder.add(OpCode::CONV_3D,
                    {slice(builder, volume, 4, {group * depth, depth}),
                     builder.transpose(slice(builder, layer.weights, 0, own), {2, 3, 4, 1, 0}),
                     slice(builder, layer.bias, 0, own)},
                    options));
  }
  return concatenate(builder, parts, 4);
}

}  // namespace

void check_convolution(const Value& image, const Value& weights) {
  check_layer_types(image, weights);
  if (image.rank() < 3 || weights.rank() != image.rank()) {
    throw InputError("the weights ", type_and_shape(weights), " do not suit ",
                     type_and_shape(image));
  }
  if (image.rank() > 5) throw Refusal("more than three spatial axes are not supported");
}

Options window_options(const std::vector<Sweep>& sweeps, bool is_same, std::int64_t activation) {
  Options options{{{"padding", is_same ? kSamePadding : kValidPadding},
                   {"fused_activation_function", activation}}};
  for (std::size_t i = 0; i < sweeps.size(); ++i)
    options.set(cat("stride_", axis_letter(i, sweeps.size())), sweeps[i].stride);
  return options;
}

Value convolve(Builder& builder, const Value& image, const Weighting& layer,
               const std::vector<Sweep>& sweeps, const std::optional<Encoding>& result) {
  if (sweeps.size() == 1) {
    const Weighting flat{as_one_row(builder, layer.weights), layer.bias, layer.activation};
    return without_row_axis(builder, convolve(builder, as_one_row(builder, image), flat,
                                              {kSingleRow, sweeps[0]}, result));
  }
  const Value& weights = layer.weights;
  const Value bias = bias_for(builder, image, weights, layer.bias, weights.shape[0]);

  // A file has no other padding than SAME. Under `native`, a pass folds the PAD back in.
  const bool is_same = std::ranges::all_of(sweeps, &Sweep::is_same);
  Value input = channels_last(builder, image);
  if (!is_same) input = padded_for(builder, input, sweeps);
  Options options = window_options(sweeps, is_same, layer.activation);
  for (std::size_t i = 0; i < sweeps.size(); ++i)
    options.set(cat("dilation_", axis_letter(i, sweeps.size()), "_factor"), sweeps[i].dilation);
  if (sweeps.size() == 3)
    return channels_first(builder, convolve_volume(builder, input, {weights, bias}, options));

  const bool is_depthwise = image.shape[1] > 1 && weights.shape[1] == 1;
  if (is_depthwise) options.set("depth_multiplier", weights.shape[0] / image.shape[1]);
  const Value filter =
      is_depthwise ? builder.transpose(weights, {1, 2, 3, 0}) : channels_last(builder, weights);
  return channels_first(builder,
                        builder.add(is_depthwise ? OpCode::DEPTHWISE_CONV_2D : OpCode::CONV_2D,
                                    {input, filter, bias}, std::move(options), result));
}

Values conv(Node& node) {
  const WindowAttributes window(node);
  const std::int64_t groups = node.integer("group", 1);
  const Value image = node.input(0);
  const Value weights = node.input(1);
  check_convolution(image, weights);
  if (divided(image.shape[1], groups) != weights.shape[1] || weights.shape[0] % groups != 0) {
    throw InputError("in ", counted(groups, "group"), ", the weights ", type_and_shape(weights),
                     " do not suit ", type_and_shape(image));
  }
  if (weights.quantization.scales.size() > 1 && weights.quantization.axis != 0)
    throw Refusal("its weights have scales along another axis than the outputs");
  const std::vector<Sweep> sweeps = window.sweeps(image, spatial_extents(weights));
  const Weighting layer =
      with_followers(node, image, {weights, node.optional_input(2)}, {image.rank(), 1});
  return {convolve(node.builder(), image, layer, sweeps, node.result())};
}

}  // namespace toolkit::onnx::layers
