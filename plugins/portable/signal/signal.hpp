// These build the layers of TFLM's Signal operators. Another operator may have the same name, so
// whatever does not fit the usual definition is declined, and is no error.
#pragma once

#include "plugins/options/signal_operands.hpp"
#include "plugins/portable/operators/builder.hpp"

namespace toolkit::plugins::portable {

inline constexpr const char* kSignalCosts = "portable_signal";

using SignalBuilder = LayerPointer(const sdk::Operator& op, sdk::Kernel& kernel);

SignalBuilder build_taper, build_framer, build_stacker, build_delay, build_overlap_add;
SignalBuilder build_rfft, build_irfft;
SignalBuilder build_auto_scale, build_energy, build_filter_bank, build_band_roots, build_denoise,
    build_band_gains, build_band_logs;

/// It returns an option that counts bits, which must be fewer than `width`.
std::int64_t shift_option(const CustomOptions& options, const char* key, std::int64_t width);

/// The host adds the state that TFLM keeps inside an operator as variables, from input 1 on.
void require_state(const sdk::Operator& op, std::size_t input, tk_type type, std::int64_t elements);

}  // namespace toolkit::plugins::portable
