// Graphs of one layer, for the tests of plugins that wrap a kernel library.
#pragma once

#include "tests/unit/support.hpp"

namespace toolkit::test {

/// Height, then width.
struct Extent {
  std::int32_t h = 1;
  std::int32_t w = 1;
};

/// A convolution of any kind, a pool, or a fully connected layer over the last axis.
struct Layer {
  OpCode code = OpCode::CONV_2D;
  Shape input;
  std::int32_t channels = 1;  // of the output
  Extent filter;
  Extent stride;
  Extent dilation;
  bool same_padding = true;
  std::int32_t groups = 1;
  ElementType type = ElementType::int8;
};

Graph graph_of(const Layer& layer);
Graph svdf_graph(std::int32_t batches, std::int32_t depth, std::int32_t units, std::int32_t rank,
                 std::int32_t memory, ElementType type = ElementType::int8);
/// An operator whose inputs are all inputs of the graph.
Graph plain_graph(OpCode code, const std::vector<Shape>& inputs, const Shape& output,
                  ElementType type = ElementType::int8);

/// An operand of the graph's only operator.
Tensor& operand(Graph& graph, std::size_t input);

/// A target with that plugin alone.
Target target_with(PluginUse plugin, Runtime runtime, std::uint32_t pointer_bits = 32);

using Sizes = std::vector<std::uint64_t>;
Sizes scratch_sizes(const KernelChoice& choice);
/// 0 if there is none in that role.
std::uint64_t size_in_role(const std::vector<BufferRequest>& buffers, const std::string& role);

}  // namespace toolkit::test
