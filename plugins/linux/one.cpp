#include "plugins/linux/one.hpp"

#include "plugins/reference/one.hpp"
#include "toolkit/support/types.hpp"
#include "toolkit/support/window.hpp"

namespace toolkit::linux_plugin {
namespace {

sdk::Buffer scratch(const char* role, std::uint64_t size, const sdk::Tensor& like) {
  return {role, size, TK_SCRATCH, static_cast<std::uint32_t>(plugins::element_bytes(like.type()))};
}

sdk::Kernel convolution(const sdk::Operator& op) {
  const sdk::Tensor input = op.input(0);
  const plugins::Window window = plugins::window_of(op);
  if (input.type() == TK_INT16) return {.name = "direct"};
  if (window.pointwise() && !window.strided() && !window.dilated()) return {.name = "gemm"};
  const std::uint64_t patches =
      plugins::product({window.batches, window.rows.output, window.columns.output,
                        window.input_channels, window.rows.taps, window.columns.taps,
                        static_cast<std::int64_t>(plugins::element_bytes(input.type()))});
  return {.name = "im2col_gemm", .buffers = {scratch("im2col", patches, input)}};
}

sdk::Kernel batch_matmul(const sdk::Operator& op) {
  return {.name = "batch_gemm",
          .buffers = {scratch("left", op.input(0).size(), op.input(0)),
                      scratch("right", op.input(1).size(), op.input(1))}};
}

}  // namespace

sdk::Answer choose_for_one(const sdk::Operator& op) {
  if (op.name() == "CONV_2D") return convolution(op);
  if (op.name() == "BATCH_MATMUL") return batch_matmul(op);
  return plugins::one_reference(op);
}

}  // namespace toolkit::linux_plugin
