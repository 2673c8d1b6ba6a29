#include <array>
#include <cmath>

#include "plugins/portable/kernels/signal/tkp_spectrum.h"
#include "plugins/portable/signal/signal.hpp"

namespace toolkit::plugins::portable {
namespace {

auto spectrum_layer(const sdk::Operator& op, NamedKernel<tkp_spectrum_params> kernel) {
  require_size(op.output(), op.input(0).elements(), "the output");
  auto layer = TKP_LAYER(op, "tkp_spectrum.c", tkp_spectrum_params, kernel);
  TKP_SET(layer, count, op.input(0).elements());
  return layer;
}

std::vector<std::int16_t> logarithm_table() {
  constexpr int kParts = 1 << TKP_LOG_PART_BITS;
  std::vector<std::int16_t> table;
  for (int part = 0; part <= kParts; ++part) {
    const double way = 1.0 * part / kParts;
    table.push_back(static_cast<std::int16_t>(std::lround(0x1p16 * (std::log2(1 + way) - way))));
  }
  return table;
}

}  // namespace

LayerPointer build_auto_scale(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  require_size(op.output(1), 1, "output 1");
  return spectrum_layer(op, TKP_KERNEL(tkp_auto_scale));
}

LayerPointer build_energy(const sdk::Operator& op, sdk::Kernel& kernel) {
  const CustomOptions options(op);
  const std::int64_t end = energy_end(op, options);
  if (op.output().size() <= op.input(0).size()) kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  auto layer = TKP_LAYER_OF(op, "tkp_spectrum.c", tkp_energy_params, tkp_energy);
  TKP_SET(layer, count, op.output().elements());
  TKP_SET(layer, first, std::min(options.count("start_index", 0), end));
  TKP_SET(layer, end, end);
  return layer;
}

LayerPointer build_filter_bank(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  auto layer = TKP_LAYER_OF(op, "tkp_spectrum.c", tkp_filter_bank_params, tkp_filter_bank);
  TKP_SET(layer, channels, filter_bank_channels(op));
  TKP_SET(layer, bins, op.input(0).elements());
  TKP_SET(layer, weights, std::min(op.input(1).elements(), op.input(2).elements()));
  return layer;
}

LayerPointer build_band_roots(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  const sdk::Tensor bits = op.input(1);
  require_size(bits, 1, "input 1");
  require(!bits.is_constant() || bits.values<std::uint32_t>()[0] < 32,
          "input 1 must be from 0 to 31");
  return spectrum_layer(op, TKP_KERNEL(tkp_band_roots));
}

LayerPointer build_denoise(const sdk::Operator& op, sdk::Kernel& kernel) {
  const CustomOptions options(op);
  const std::int64_t channels = denoised_channels(op, options);
  const auto shares = [&](const std::string& key) {
    return std::array{options.count(key.c_str(), 0),
                      options.count(("alternate_" + key).c_str(), 0)};
  };
  auto layer = TKP_LAYER_OF(op, "tkp_spectrum.c", tkp_denoise_params, tkp_denoise);
  TKP_SET(layer, channels, channels);
  TKP_SET(layer, signal_share, shares("smoothing"));
  TKP_SET(layer, noise_share, shares("one_minus_smoothing"));
  TKP_SET(layer, least_share, options.count("min_signal_remaining", 0));
  TKP_SET(layer, share_bits, shift_option(options, "spectral_subtraction_bits", 64));
  TKP_SET(layer, noise_bits, shift_option(options, "smoothing_bits", 32));
  TKP_SET(layer, clamps, options.flag("clamping") ? 1 : 0);
  require_state(op, 1, TK_UINT32, channels);
  kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  return layer;
}

LayerPointer build_band_gains(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  require_noise_and_gains(op);
  auto layer = spectrum_layer(op, TKP_KERNEL(tkp_band_gains));
  TKP_SET(layer, shift, shift_option(CustomOptions(op), "snr_shift", 64));
  return layer;
}

LayerPointer build_band_logs(const sdk::Operator& op, sdk::Kernel& /*kernel*/) {
  const CustomOptions options(op);
  auto layer = spectrum_layer(op, TKP_KERNEL(tkp_band_logs));
  TKP_SET(layer, shift, shift_option(options, "input_correction_bits", 32));
  TKP_SET(layer, scale, options.count("output_scale", 0));
  TKP_SET(layer, table, logarithm_table());
  return layer;
}

}  // namespace toolkit::plugins::portable
