#include "plugins/portable/signal/signal.hpp"

namespace toolkit::plugins::portable {
namespace {

template <SignalBuilder build>
LayerPointer with_signal_costs(const sdk::Operator& op, const sdk::Values& /*values*/,
                               sdk::Kernel& kernel) {
  require(op.input(0).elements() > 0, "the input is empty");
  LayerPointer layer = build(op, kernel);
  if (layer->function != "tkp_copy") layer->cost_family = kSignalCosts;
  return layer;
}

template <SignalBuilder build>
constexpr Record signal_record(std::string_view name, std::string_view operands, Types types = {},
                               Sharing sharing = Sharing::none) {
  return built<with_signal_costs<build>>(name, operands, types, sharing);
}

constexpr Types kFftTypes{TK_FLOAT32, TK_INT16, TK_INT32};

constexpr Record kSignalRecords[] = {
    signal_record<build_delay>("SignalDelay", "s..>s"),
    signal_record<build_energy>("SignalEnergy", "s>u"),
    signal_record<build_auto_scale>("SignalFftAutoScale", "s>si", {}, Sharing::elementwise),
    signal_record<build_filter_bank>("SignalFilterBank", "usssss>w"),
    signal_record<build_band_logs>("SignalFilterBankLog", "u>s"),
    signal_record<build_denoise>("SignalFilterBankSpectralSubtraction", "u.>uu"),
    signal_record<build_band_roots>("SignalFilterBankSquareRoot", "wi>u"),
    signal_record<build_framer>("SignalFramer", "s..>sb"),
    signal_record<build_irfft>("SignalIrfft", "T>T", kFftTypes),
    signal_record<build_overlap_add>("SignalOverlapAdd", "T.>T", {TK_FLOAT32, TK_INT16}),
    signal_record<build_band_gains>("SignalPCAN", "uus>u", {}, Sharing::elementwise),
    signal_record<build_rfft>("SignalRfft", "T>T", kFftTypes),
    signal_record<build_stacker>("SignalStacker", "s..>sb"),
    signal_record<build_taper>("SignalWindow", "ss>s", {}, Sharing::elementwise),
};

}  // namespace

std::int64_t shift_option(const CustomOptions& options, const char* key, std::int64_t width) {
  const std::int64_t bits = options.count(key, 0);
  require(bits < width,
          "its option " + std::string(key) + " must be below " + std::to_string(width));
  return bits;
}

void require_state(const sdk::Operator& op, std::size_t input, tk_type type,
                   std::int64_t elements) {
  require(op.has_input(input) && op.input(input).is_variable() && op.input(input).type() == type &&
              op.input(input).elements() >= elements,
          "it keeps state, which it is given only in a new plan", "plan the model for native");
}

std::span<const Record> signal_records() { return kSignalRecords; }

}  // namespace toolkit::plugins::portable
