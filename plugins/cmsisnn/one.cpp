#include "plugins/cmsisnn/one.hpp"

#include <algorithm>

#include "plugins/cmsisnn/selection.hpp"
#include "toolkit/support/types.hpp"

namespace toolkit::cmsisnn {
namespace {

/// What circle-execution-plan reserves. It follows the CMSIS-NN of 2022.
std::uint64_t one_scratch(const sdk::Operator& op, const Build& build) {
  if (build.core == Core::plain || op.input(0).type() != TK_INT8) return 0;
  const plugins::Window window = plugins::window_of(op);
  const std::int64_t channels = window.input_channels;
  if (op.name() == "AVERAGE_POOL_2D") return plugins::product({4, channels});
  if (window.dilated()) return 0;
  const std::int64_t area = window.rows.taps * window.columns.taps;
  if (op.name() == "DEPTHWISE_CONV_2D") {
    const bool optimised = window.batches == 1 && channels == window.output_channels;
    return optimised ? plugins::product({2, channels, area}) : 0;
  }
  const bool direct = window.pointwise() && !window.strided() && channels % 4 == 0;
  return direct ? 0 : plugins::product({4, channels, area});
}

}  // namespace

sdk::Answer choose_for_one(const sdk::Operator& op, const Build& build) {
  const std::string_view name = op.name();
  if (name == "BATCH_MATMUL") return sdk::refused("ONE has a kernel for it only on Linux");
  const bool windowed =
      name == "CONV_2D" || name == "DEPTHWISE_CONV_2D" || name == "AVERAGE_POOL_2D";
  if (!windowed && name != "FULLY_CONNECTED" && name != "SVDF") {
    return sdk::unsupported("ONE's planner has no CMSIS-NN rule for this operator");
  }
  Selection selection = select(op, build, Dispatch::wrapper);
  if (const auto* no = std::get_if<sdk::Rejection>(&selection)) return *no;
  Call& call = std::get<Call>(selection);
  if (!call.fault.empty()) return sdk::refused(call.fault);
  if (windowed) {
    call.scratch_role = "scratchpad";
    call.reported_scratch = std::max(call.reported_scratch, one_scratch(op, build));
  }
  sdk::Kernel kernel{.name = call.function};
  add_needs(op, call, kernel);
  return kernel;
}

}  // namespace toolkit::cmsisnn
