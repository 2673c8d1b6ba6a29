#include "tests/unit/layer_graphs.hpp"

namespace toolkit::test {
namespace {

ElementType weights_type(ElementType features) {
  return features == ElementType::int16 ? ElementType::int8 : features;
}

TensorId add_bias(Builder& builder, std::int32_t channels, ElementType features) {
  if (features == ElementType::float32) return builder.constant({channels}, features);
  const TensorId bias = builder.constant(
      {channels}, features == ElementType::int16 ? ElementType::int64 : ElementType::int32);
  builder.subgraph.tensors[bias].quantization = {{0.25F}, {0}};
  return bias;
}

std::int32_t output_extent(const Layer& layer, std::int32_t input, std::int32_t Extent::* axis) {
  const std::int32_t stride = layer.stride.*axis;
  const std::int32_t span = (layer.filter.*axis - 1) * layer.dilation.*axis + 1;
  if (layer.code == OpCode::TRANSPOSE_CONV) {
    return layer.same_padding ? input * stride : (input - 1) * stride + std::max(span, stride);
  }
  return (input + stride - (layer.same_padding ? 1 : span)) / stride;
}

}  // namespace

Graph graph_of(const Layer& layer) {
  Builder builder;
  const TensorId input = builder.input(layer.input, layer.type);
  const auto weights = [&](const Shape& shape) {
    return builder.constant(shape, weights_type(layer.type));
  };
  const TensorId bias = add_bias(builder, layer.channels, layer.type);
  const std::int32_t depth = layer.input.back();
  Shape output = layer.input;
  output.back() = layer.channels;
  if (layer.code == OpCode::FULLY_CONNECTED) {
    return builder.finish({builder.op(layer.code, {input, weights({layer.channels, depth}), bias},
                                      output, {}, layer.type)});
  }

  output[1] = output_extent(layer, layer.input[1], &Extent::h);
  output[2] = output_extent(layer, layer.input[2], &Extent::w);
  const auto [height, width] = layer.filter;
  std::vector<TensorId> inputs{input};
  if (layer.code == OpCode::CONV_2D) {
    inputs = {input, weights({layer.channels, height, width, depth / layer.groups}), bias};
  } else if (layer.code == OpCode::DEPTHWISE_CONV_2D) {
    inputs = {input, weights({1, height, width, layer.channels}), bias};
  } else if (layer.code == OpCode::TRANSPOSE_CONV) {
    inputs = {builder.integers({4}, output), weights({layer.channels, height, width, depth}), input,
              bias};
  }
  const Options window = options({{"padding", layer.same_padding ? 0 : 1},
                                  {"stride_h", layer.stride.h},
                                  {"stride_w", layer.stride.w},
                                  {"dilation_h_factor", layer.dilation.h},
                                  {"dilation_w_factor", layer.dilation.w},
                                  {"filter_height", height},
                                  {"filter_width", width},
                                  {"depth_multiplier", layer.channels / depth}});
  return builder.finish({builder.op(layer.code, inputs, output, window, layer.type)});
}

Graph svdf_graph(std::int32_t batches, std::int32_t depth, std::int32_t units, std::int32_t rank,
                 std::int32_t memory, ElementType type) {
  Builder builder;
  const std::int32_t filters = units * rank;
  const TensorId state = builder.tensor({batches, filters * memory}, type);
  builder.subgraph.tensors[state].is_variable = true;
  const std::vector<TensorId> inputs{
      builder.input({batches, depth}, type), builder.constant({filters, depth}, type),
      builder.constant({filters, memory}, type), add_bias(builder, units, type), state};
  return builder.finish(
      {builder.op(OpCode::SVDF, inputs, {batches, units}, options({{"rank", rank}}), type)});
}

Graph plain_graph(OpCode code, const std::vector<Shape>& inputs, const Shape& output,
                  ElementType type) {
  Builder builder;
  for (const Shape& shape : inputs) builder.input(shape, type);
  return builder.finish({builder.op(code, builder.subgraph.inputs, output, {}, type)});
}

Tensor& operand(Graph& graph, std::size_t input) {
  Subgraph& subgraph = graph.subgraphs[0];
  return subgraph.tensors[subgraph.operators[0].inputs[input]];
}

Target target_with(PluginUse plugin, Runtime runtime, std::uint32_t pointer_bits) {
  Profile profile;
  profile.plugins = {std::move(plugin)};
  profile.pointer_bits = pointer_bits;
  return {profile, shipped_plugins(), runtime};
}

Sizes scratch_sizes(const KernelChoice& choice) {
  Sizes sizes;
  for (const BufferRequest& buffer : choice.scratch) sizes.push_back(buffer.size);
  return sizes;
}

std::uint64_t size_in_role(const std::vector<BufferRequest>& buffers, const std::string& role) {
  for (const BufferRequest& buffer : buffers) {
    if (buffer.role == role) return buffer.size;
  }
  return 0;
}

}  // namespace toolkit::test
