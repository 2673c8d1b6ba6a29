#include "plugins/portable/kernels/signal/tkp_frames.h"
#include "plugins/portable/kernels/tkp_move.h"
#include "plugins/portable/signal/signal.hpp"

namespace toolkit::plugins::portable {
namespace {

/// See tkp_frames_params.
struct Framing {
  std::int64_t streams = 1;
  std::int64_t frames = 1;
  std::int64_t size = 0;
  std::int64_t step = 0;
  std::int64_t kept = 0;
  std::int64_t first_gap = 0;
  std::int64_t later_gap = 0;
};

LayerPointer framing_layer(const sdk::Operator& op, NamedKernel<tkp_frames_params> kernel,
                           const Framing& framing) {
  if (op.output_count() == 2) require_size(op.output(1), 1, "output 1");
  require_state(op, 1, op.input(0).type(), signed_product({framing.streams, framing.kept}));
  if (op.custom_name() != "SignalOverlapAdd") require_state(op, 2, TK_INT32, 1);
  auto layer = TKP_LAYER(op, "tkp_frames.c", tkp_frames_params, kernel);
  TKP_SET(layer, streams, framing.streams);
  TKP_SET(layer, frames, framing.frames);
  TKP_SET(layer, size, framing.size);
  TKP_SET(layer, step, framing.step);
  TKP_SET(layer, kept, framing.kept);
  TKP_SET(layer, first_gap, framing.first_gap);
  TKP_SET(layer, later_gap, framing.later_gap);
  return layer;
}

}  // namespace

LayerPointer build_taper(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  const std::int64_t count = op.input(0).elements();
  const std::int64_t size = op.input(1).elements();
  require(size > 0 && count % size == 0, "the input must be a whole number of windows");
  require_size(op.output(), count, "the output");
  auto layer = TKP_LAYER_OF(op, "tkp_frames.c", tkp_taper_params, tkp_taper);
  TKP_SET(layer, count, count);
  TKP_SET(layer, size, size);
  TKP_SET(layer, shift, shift_option(CustomOptions(op), "shift", 32));
  return layer;
}

/// Without a prefill, a frame starts at a step's start, and the step that completes it may go on.
LayerPointer build_framer(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  const CustomOptions options(op);
  const bool prefills = options.flag("prefill");
  const std::int64_t step = options.count("frame_step");
  const std::int64_t size = options.count("frame_size", prefills ? step : 1);
  const std::int64_t count = streams(op.input(0), 1);
  require(op.input(0).dim(-1) % step == 0, "the input must be a whole number of frame steps");
  const std::int64_t frames = op.input(0).dim(-1) / step;
  require_size(op.output(), signed_product({count, frames, size}), "the output");
  const std::int64_t kept = (prefills ? size : round_up(size, step)) - step;
  return framing_layer(op, TKP_KERNEL(tkp_framer),
                       {count, frames, size, step, kept, prefills ? 0 : kept / step});
}

LayerPointer build_stacker(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  const CustomOptions options(op);
  const std::int64_t size = stacked_size(op, options);
  const std::int64_t channels = op.input(0).elements();
  return framing_layer(op, TKP_KERNEL(tkp_stacker),
                       {.size = size,
                        .step = channels,
                        .kept = size - channels,
                        .first_gap = options.count("stacker_right_context", 0),
                        .later_gap = options.count("stacker_step") - 1});
}

LayerPointer build_delay(const sdk::Operator& op, sdk::Kernel& kernel) {
  const sdk::Tensor input = op.input(0);
  const std::int64_t count = streams(input, 1);
  const std::int64_t delay = CustomOptions(op).count("delay_length", 0);
  require_size(op.output(), input.elements(), "the output");
  kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  if (delay != 0) {
    return framing_layer(op, TKP_KERNEL(tkp_delay),
                         {.streams = count, .step = input.dim(-1), .kept = delay});
  }
  auto layer = TKP_LAYER_OF(op, "tkp_move.c", tkp_copy_params, tkp_copy);
  TKP_SET(layer, bytes, static_cast<std::int64_t>(input.size()));
  return layer;
}

LayerPointer build_overlap_add(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  constexpr NamedKernel<tkp_frames_params> kFixed TKP_KERNEL(tkp_overlap_add_s16);
  constexpr NamedKernel<tkp_frames_params> kFloat TKP_KERNEL(tkp_overlap_add_f32);
  const sdk::Tensor input = op.input(0);
  const std::int64_t step = overlap_step(op);
  return framing_layer(
      op, input.type() == TK_INT16 ? kFixed : kFloat,
      {streams(input, 2), input.dim(-2), input.dim(-1), step, input.dim(-1) - step});
}

}  // namespace toolkit::plugins::portable
