#include "plugins/portable/fused/block.hpp"
#include "plugins/portable/kernels/layers/tkp_fused.h"
#include "plugins/portable/operators/builder.hpp"

namespace toolkit::plugins::portable {
namespace {

std::vector<std::uint32_t> find_dense_softmax(const sdk::Graph& graph, std::uint32_t first) {
  if (graph[first].name() != "FULLY_CONNECTED") return {};
  const std::optional<std::uint32_t> softmax = next_in_chain(graph, first, "SOFTMAX");
  return softmax ? std::vector{first, *softmax} : std::vector<std::uint32_t>();
}

sdk::Kernel choose_dense_softmax(const sdk::Operator& group) {
  const sdk::Operator dense = group.members()[0];
  sdk::Kernel kernel = member_kernel(dense);
  require(member_kernel(group.members()[1]).buffers.empty(), "its softmax needs scratch");
  require(dense.output().type() == group.output().type(), "its softmax changes the type");
  require(group.input_count() == (dense.has_input(2) ? 3U : 2U), "it has an operand twice");
  kernel.name = "tkp_dense_softmax";
  if (kernel.rows != TK_ROWS_ACCUMULATE) kernel.rows = TK_ROWS_WHOLE;
  std::erase_if(kernel.inputs, [&](const auto& one) { return one.first >= group.input_count(); });
  return kernel;
}

LayerPointer prepare_dense_softmax(const sdk::Operator& group, const sdk::Values& values) {
  auto layer =
      TKP_LAYER_OF(group, "tkp_dense_softmax.c", tkp_dense_softmax_params, tkp_dense_softmax);
  const Layer& dense = TKP_ADOPT(layer, dense, weighted, member_layer(group, values, 0));
  TKP_ADOPT(layer, softmax, scaling, member_layer(group, values, 1));
  layer->takes_rows = dense.takes_rows;
  layer->unread_inputs = dense.unread_inputs;
  return layer;
}

}  // namespace

const Block kDenseSoftmax{.name = "dense_softmax",
                          .find = find_dense_softmax,
                          .choose = choose_dense_softmax,
                          .prepare = prepare_dense_softmax,
                          .code_bytes = 0,
                          .stack_bytes = 48};

}  // namespace toolkit::plugins::portable
