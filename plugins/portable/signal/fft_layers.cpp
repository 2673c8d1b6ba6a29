#include <cmath>
#include <limits>
#include <numbers>

#include "plugins/portable/kernels/signal/tkp_fft.h"
#include "plugins/portable/signal/signal.hpp"

namespace toolkit::plugins::portable {
namespace {

/// Planning makes the tables, so this bounds its time. No such length has over 9 stages.
constexpr std::int64_t kLongestFft = 1 << 16;

/// They are by direction, then for a power of two or not, then for int16, int32 or float32.
constexpr NamedKernel<tkp_fft_params> kFftKernels[2][2][3] = {
    {{TKP_KERNEL(tkp_rfft_s16), TKP_KERNEL(tkp_rfft_s32), TKP_KERNEL(tkp_rfft_f32)},
     {TKP_KERNEL(tkp_rfft_mixed_s16), TKP_KERNEL(tkp_rfft_mixed_s32),
      TKP_KERNEL(tkp_rfft_mixed_f32)}},
    {{TKP_KERNEL(tkp_irfft_s16), TKP_KERNEL(tkp_irfft_s32), TKP_KERNEL(tkp_irfft_f32)},
     {TKP_KERNEL(tkp_irfft_mixed_s16), TKP_KERNEL(tkp_irfft_mixed_s32),
      TKP_KERNEL(tkp_irfft_mixed_f32)}}};

/// It returns how many turns the stages read, from the first on.
std::int64_t turns_read(const Extents& spans) {
  std::int64_t last = 0;
  for (std::size_t stage = 0; stage + 1 < spans.size(); ++stage) {
    const std::int64_t gap = spans[stage + 1];
    const std::int64_t radix = spans[stage] / gap;
    last = std::max(last, (radix - 1) * (gap - 1) * (spans[0] / spans[stage]));
    if (radix % 2 != 0) last = std::max(last, radix / 2 * spans[0] / radix);
  }
  return last + 1;
}

/// To round as TFLM's do, the angles are worked out in the same order.
std::vector<double> fft_angles(const Extents& spans, bool is_inverse) {
  const auto points = static_cast<double>(spans[0]);
  const double half_turn = is_inverse ? std::numbers::pi : -std::numbers::pi;
  std::vector<double> angles;
  for (std::int64_t k = 0, end = turns_read(spans); k < end; ++k)
    angles.push_back(2 * half_turn * static_cast<double>(k) / points);
  for (std::int64_t k = 1; k <= spans[0] / 2; ++k)
    angles.push_back(half_turn * (static_cast<double>(k) / points + 0.5));
  return angles;
}

template <class T>
std::vector<T> turn_table(const std::vector<double>& angles) {
  std::vector<T> table;
  for (const double angle : angles) {
    for (double part : {std::cos(angle), std::sin(angle)}) {
      if constexpr (std::is_integral_v<T>)
        part = std::floor(std::numeric_limits<T>::max() * part + 0.5);
      table.push_back(static_cast<T>(part));
    }
  }
  return table;
}

LayerPointer fft_layer(const sdk::Operator& op, bool is_inverse) {
  const Extents spans = fft_spans(op, is_inverse);
  require(2 * spans[0] <= kLongestFft, "fft_length must be at most 65,536");
  const sdk::Tensor input = op.input(0);
  const bool is_mixed = (spans[0] & (spans[0] - 1)) != 0;
  const std::size_t type = input.type() == TK_INT16 ? 0 : input.type() == TK_INT32 ? 1 : 2;
  const NamedKernel<tkp_fft_params> kernel =
      kFftKernels[is_inverse ? 1 : 0][is_mixed ? 1 : 0][type];
  auto layer = TKP_LAYER(op, "tkp_fft.c", tkp_fft_params, kernel);
  TKP_SET(layer, frames, streams(input, 1));
  TKP_SET(layer, given, input.dim(-1));
  TKP_SET(layer, is_inverse, is_inverse ? 1 : 0);
  TKP_SET(layer, stages, std::ssize(spans) - 1);
  TKP_SET(layer, spans, spans);
  TKP_SET(layer, first_split, turns_read(spans));
  const std::vector<double> angles = fft_angles(spans, is_inverse);
  if (input.type() == TK_INT16) TKP_SET(layer, turns_s16, turn_table<std::int16_t>(angles));
  if (input.type() == TK_INT32) TKP_SET(layer, turns_s32, turn_table<std::int32_t>(angles));
  if (input.type() == TK_FLOAT32) TKP_SET(layer, turns_f32, turn_table<float>(angles));
  return layer;
}

}  // namespace

LayerPointer build_rfft(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  return fft_layer(op, false);
}

LayerPointer build_irfft(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  return fft_layer(op, true);
}

}  // namespace toolkit::plugins::portable
