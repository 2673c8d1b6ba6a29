#include <algorithm>

#include "core/formats/onnx/layers/table.hpp"
#include "core/formats/onnx/layers/weights.hpp"
#include "core/formats/onnx/layers/window.hpp"
#include "core/formats/onnx/nodes/activation.hpp"
#include "core/formats/onnx/values/rearrange.hpp"
#include "core/graph/geometry.hpp"

namespace toolkit::onnx::layers {

Values conv(Node& node) {
  const WindowAttributes window(node);
  const std::int64_t groups = node.integer("group", 1);
  Builder& builder = node.builder();
  Value image = node.input(0);
  const Value weights = node.input(1);
  check_layer_types(image, weights);
  if (image.rank() != 4) throw Refusal("only two spatial axes are supported");
  if (weights.rank() != image.rank() || divided(image.shape[1], groups) != weights.shape[1]) {
    throw InputError("in ", counted(groups, "group"), ", the weights ", type_and_shape(weights),
                     " do not suit ", type_and_shape(image));
  }
  if (weights.quantization.scales.size() > 1 && weights.quantization.axis != 0)
    throw Refusal("its weights have scales along another axis than the outputs");
  const std::int64_t filters_per_group = divided(weights.shape[0], groups);
  const Value bias = bias_for(builder, image, weights, node.optional_input(2), weights.shape[0]);
  const std::vector<Sweep> sweeps =
      window.sweeps(image, Extents(weights.shape.begin() + 2, weights.shape.end()));

  // A file has no other padding than SAME. Under `native`, a pass folds the PAD back in.
  const bool is_same = std::ranges::all_of(sweeps, &Sweep::is_same);
  image = channels_last(builder, image);
  if (!is_same)
    image = pad(builder, builder.in_order(image), {{}, sweeps[0].pads, sweeps[1].pads, {}});
  Options options{{{"padding", is_same ? kSamePadding : kValidPadding},
                   {"stride_h", sweeps[0].stride},
                   {"stride_w", sweeps[1].stride},
                   {"dilation_h_factor", sweeps[0].dilation},
                   {"dilation_w_factor", sweeps[1].dilation},
                   {"fused_activation_function", take_activation(node, image)}}};
  const bool is_depthwise = groups > 1 && weights.shape[1] == 1;
  if (is_depthwise) options.set("depth_multiplier", filters_per_group);
  const Value filter =
      is_depthwise ? builder.transpose(weights, {1, 2, 3, 0}) : channels_last(builder, weights);
  return {channels_first(builder,
                         builder.add(is_depthwise ? OpCode::DEPTHWISE_CONV_2D : OpCode::CONV_2D,
                                     {image, filter, bias}, std::move(options), node.result()))};
}

}  // namespace toolkit::onnx::layers
