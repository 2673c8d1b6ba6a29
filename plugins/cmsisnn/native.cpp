#include "plugins/cmsisnn/native.hpp"

#include <algorithm>

#include "plugins/portable/portable.hpp"
#include "toolkit/support/operands.hpp"

namespace toolkit::cmsisnn {
namespace {

using plugins::require;
using plugins::WindowAxis;

/// From this many rows, a matrix product beats one call for each row.
constexpr std::int64_t kRowsWorthAProduct = 4;

void require_short_axes(const plugins::Window& window) {
  for (const WindowAxis& axis : {window.rows, window.columns}) {
    const std::int64_t span = (axis.taps - 1) * axis.dilation + 1;
    require(std::max({axis.input, axis.output, axis.stride, axis.dilation, span}) <= INT16_MAX,
            "its kernels keep positions in 16 bits");
  }
}

void require_regular_window(const plugins::Window& window) {
  for (const WindowAxis& axis : {window.rows, window.columns}) {
    require(axis.overhang() > -axis.stride && axis.overhang() <= (axis.taps - 1) * axis.dilation,
            "the output's size does not follow from the input's");
  }
}

void require_wide_sums(const sdk::Operator& op) {
  require(op.input(0).type() != TK_INT16 || op.has_input(2) ||
              op.options().integer("quantized_bias_type") != TK_INT32,
          "its int16 kernel sums only in 64 bits");
}

void check_convolution(const sdk::Operator& op) {
  const plugins::Window window = plugins::window_of(op);
  require_short_axes(window);
  require_regular_window(window);
  require(std::max(window.input_channels, window.output_channels) <= UINT16_MAX,
          "its kernels count channels in 16 bits");
  const sdk::Tensor filter = op.input(1);
  require(filter.elements() / window.output_channels <= UINT16_MAX,
          "its kernels count a filter's weights in 16 bits");
  if (op.name() == "DEPTHWISE_CONV_2D") require_wide_sums(op);
}

void check_pool(const sdk::Operator& op) {
  require_short_axes(plugins::window_of(op));
  require(op.input(0).scale() == op.output().scale() &&
              op.input(0).zero_point() == op.output().zero_point(),
          "its pools do not rescale");
}

void check_softmax(const sdk::Operator& op) {
  require(op.output().type() == TK_INT8, "its int16 softmax is no faster than the portable one");
  require(op.input(0).dim(-1) < 512, "its softmax can round wrongly in rows of 512 or more");
  require(op.options().real("beta") * op.input(0).scale() >= 0x1p-26,
          "its softmax takes no input scale this small");
}

Call checked_dense(const sdk::Operator& op, const Build& build, Call call) {
  const sdk::Tensor weights = op.input(1);
  const bool s8 = op.input(0).type() == TK_INT8 && weights.type() == TK_INT8;
  require_wide_sums(op);
  if (s8 && weights.zero_point() == 0 &&
      op.input(0).elements() >= kRowsWorthAProduct * weights.dim(1) &&
      std::max(weights.dim(0), weights.dim(1)) <= UINT16_MAX) {
    return convolve(pointwise_convolution_of(op), build, Dispatch::direct);
  }
  return call;
}

Call checked(const sdk::Operator& op, const Build& build, Call call) {
  const std::string_view name = op.name();
  require(call.fault.empty(), call.fault);
  require(name != "PAD" && name != "PADV2" && name != "TRANSPOSE",
          "it only copies, which the portable kernel does as well");
  // The portable kernels check the operands, and define the result.
  const sdk::Answer portable = plugins::portable::choose(op);
  if (const auto* no = std::get_if<sdk::Rejection>(&portable)) require(false, no->reason);
  require(op.output().elements() > 0 && op.input(name == "TRANSPOSE_CONV" ? 2 : 0).elements() > 0,
          "its kernels take no empty tensor");
  require(!call.rearranges_filter || op.input(1).is_constant(),
          "the weights would need a flipped copy");

  if (name == "CONV_2D" || name == "DEPTHWISE_CONV_2D") {
    check_convolution(op);
  } else if (name == "TRANSPOSE_CONV") {
    require_short_axes(plugins::transposed_window_of(op));
    require(op.input(1).elements() / op.input(1).dim(0) <= UINT16_MAX,
            "its kernels count a filter's weights in 16 bits");
  } else if (name.ends_with("POOL_2D")) {
    check_pool(op);
  } else if (name == "SOFTMAX") {
    check_softmax(op);
  } else if (name == "FULLY_CONNECTED") {
    return checked_dense(op, build, call);
  } else if (name == "SVDF") {
    if (op.input(4).type() == TK_INT16) call.kernel_sums = 0;  // that kernel takes none
  } else if (name == "BATCH_MATMUL") {
    require(op.input(0).type() == op.input(1).type(), "its operands must have one type");
    for (const std::size_t input : {0, 1}) {
      require(!needs_transposing(op, input) || op.input(input).is_constant(),
              "an operand would need a transposed copy");
    }
  } else if (name == "MAXIMUM" || name == "MINIMUM") {
    for (const std::size_t input : {0, 1}) {
      const std::int64_t elements = op.input(input).elements();
      require(elements == 1 || elements == op.output().elements(),
              "only a single value is broadcast through the library");
    }
  } else if (op.output().type() == TK_INT16) {
    require(op.input(0).zero_point() == 0 && op.input(1).zero_point() == 0 &&
                op.output().zero_point() == 0,
            "its int16 kernel ignores zero points");
  }
  return call;
}

}  // namespace

bool needs_transposing(const sdk::Operator& op, std::size_t input) {
  // The library wants the summed axis last in both.
  return input == 0 ? op.options().flag("adj_x") : !op.options().flag("adj_y");
}

bool has_constant_parameters(const sdk::Operator& op) {
  return op.has_input(1) && op.input(1).is_constant() &&
         (!op.has_input(2) || op.input(2).is_constant());
}

bool is_worth_the_library(const sdk::Operator& op) {
  const std::string_view name = op.name();
  return name == "TRANSPOSE_CONV" || name == "BATCH_MATMUL" ||
         (op.has_input(1) && op.input(1).type() == TK_INT4);
}

Selection native_call(const sdk::Operator& op, const Build& build) {
  Selection selection = select(op, build, Dispatch::direct);
  if (std::holds_alternative<sdk::Rejection>(selection)) return selection;
  try {
    return checked(op, build, std::get<Call>(selection));
  } catch (const plugins::Unsupported& no) {
    return sdk::unsupported(no.what());
  }
}

sdk::Answer choose_native(const sdk::Operator& op, const Build& build) {
  Selection selection = native_call(op, build);
  if (const auto* no = std::get_if<sdk::Rejection>(&selection)) return *no;
  Call& call = std::get<Call>(selection);
  const bool sums_in_flash = call.kernel_sums != 0 && has_constant_parameters(op);
  if (sums_in_flash) call.kernel_sums = 0;
  sdk::Kernel kernel = kernel_sharing(op, call);
  add_needs(op, call, kernel);
  if (call.rearranges_filter) kernel.inputs[1].flags = TK_OPERAND_COPIED;
  if (sums_in_flash && op.name() == "FULLY_CONNECTED" && op.has_input(2))
    kernel.inputs[2].flags = TK_OPERAND_COPIED;  // the sums hold the bias
  for (std::size_t i = 0; op.name() == "BATCH_MATMUL" && i < 2; ++i) {
    if (needs_transposing(op, i)) kernel.inputs[i].flags = TK_OPERAND_COPIED;
  }
  if (op.name() == "CONV_2D" || op.name() == "DEPTHWISE_CONV_2D") {
    kernel.flags = TK_KERNEL_EXPLICIT_PADDING;
  }
  // An output of one row, as a global pool's, needs all its input at once.
  if (call.bands && op.name() != "FULLY_CONNECTED" && op.output().rank() == 4 &&
      op.output().dim(0) == 1 && op.output().dim(1) > 1) {
    kernel.rows = TK_ROWS_BAND;
  }
  return kernel;
}

}  // namespace toolkit::cmsisnn
