#include "plugins/tuned/layers/traversal.hpp"

#include <algorithm>

#include "toolkit/support/types.hpp"

namespace toolkit::plugins::tuned {
namespace {

using Form = Layer::Form;

/// Pairs save a fifth of the cycles and half of the reads from flash, for four times the scratch.
constexpr std::int64_t kDeepestPairForSize = 1024;
/// An instruction's offset must reach the second pixel's window.
constexpr std::int64_t kDeepestPairForSpeed = 2000;

/// A longer strip repeats fewer columns, and takes fewer calls.
std::int64_t strip_budget(const Traversal& traversal, const sdk::Operator& op, tk_goal goal) {
  if (!traversal.pairs) return traversal.products + 12;
  if (goal == TK_GOAL_SPEED) return std::max<std::int64_t>(7 * traversal.products, 1024);
  const std::int64_t image = std::max(op.input(0).elements(), op.output().elements());
  return std::max(5 * traversal.products + 28, std::min<std::int64_t>(image / 24, 480));
}

/// Where each window takes whole rows, a whole image is one row whose pixels are its rows.
void flatten_to_one_row(Traversal& traversal) {
  auto& [batches, rows, columns, inputs, outputs] = traversal.window;
  const bool takes_whole_rows = columns.output == 1 && columns.taps == columns.input &&
                                columns.padding == 0 && columns.overhang() == 0;
  if (!takes_whole_rows || (traversal.form == Form::depthwise && columns.input != 1)) return;
  const auto reach = product({rows.input + rows.stride + rows.taps * rows.dilation, columns.input,
                              2 * std::max(inputs, outputs)});
  if (reach > INT32_MAX) return;
  inputs *= columns.input;
  columns = rows;
  rows = {1, 1, 1, 1, 1, 0};
}

bool is_worth_pairs(const Traversal& traversal, tk_goal goal) {
  if (traversal.form == Form::depthwise ||
      traversal.window.rows.output * traversal.window.columns.output == 1)
    return false;
  const bool gathers = traversal.form == Form::conv;
  // So few products do not pay for widening an input that only one pixel reads.
  if (!gathers && traversal.window.output_channels < 4) return false;
  if (goal == TK_GOAL_SPEED) return !gathers || traversal.products <= kDeepestPairForSpeed;
  return !gathers ||
         (traversal.products <= kDeepestPairForSize && traversal.window.columns.output > 1);
}

/// The constants of a group must fit a data cache of 256 bytes, and those of the layer must not.
bool is_worth_groups(const Traversal& traversal) {
  const Window& window = traversal.window;
  return traversal.form == Form::depthwise && traversal.products <= 21 &&
         (2 * traversal.products + 12) * window.output_channels > 256 &&
         window.output_channels <= 4 * window.input_channels &&
         inner_outputs(window.columns).count() > 1;
}

}  // namespace

bool Traversal::is_one_run() const {
  return !by_rows && window.rows.stride == 1 &&
         window.columns.output * window.columns.stride == window.columns.input;
}

bool Traversal::has_singles() const {
  if (!pairs) return true;
  if (window.columns.output % 2 == 0) return false;
  return form == Form::conv || !is_one_run() || window.rows.output % 2 != 0;
}

std::int64_t Traversal::join() const {
  const bool joins = form == Form::depthwise && window.columns.stride == 1 &&
                     window.input_channels <= 2 && window.output_channels == window.input_channels;
  return joins ? 4 / window.input_channels : 0;
}

/// Round sizes let layers share one table.
std::int64_t Traversal::blank_bytes() const { return round_up(window.input_channels, 256); }

std::int64_t Traversal::blank_pixels() const {
  return (blank_bytes() - window.input_channels) / input_step() + 1;
}

bool Traversal::shares_columns() const {
  return window.columns.dilation == 1 && window.columns.stride <= window.columns.taps;
}

Sweep Traversal::sweep() const {
  if (shares_columns()) return Sweep::strip;
  return strip_pixels > window.columns.taps ? Sweep::tap : Sweep::window;
}

std::int64_t Traversal::strip_step() const {
  return column_bytes() * (shares_columns() ? window.columns.stride : window.columns.taps);
}

std::int64_t Traversal::strip_bytes() const {
  return round_up((strip_pixels - 1) * strip_step() + input_bytes() * products, 4);
}

std::int64_t Traversal::scratch_bytes() const {
  if (form == Form::conv) return strip_bytes() + 4 * window.rows.taps;
  if (form == Form::depthwise) return 4 * (products + window.rows.taps);
  return pairs ? 4 * products : 0;
}

/// These are the sizes of the arrays in kernels/.
bool Traversal::fits_stack() const { return scratch_bytes() <= (form == Form::conv ? 256 : 128); }

std::int64_t Traversal::over_read() const {
  const std::int64_t rest = window.input_channels % 4;
  const bool reads_words =
      form == Form::depthwise && window.output_channels == window.input_channels;
  return reads_words && rest > 1 ? 4 - rest : 0;
}

Traversal traversal_of(const Layer& layer, const sdk::Operator& op, tk_goal goal, bool by_rows) {
  Traversal traversal{layer, by_rows};
  // Under `size`, a uint8 layer takes no more of the arena than its portable kernel: that is none.
  const bool is_frugal = goal == TK_GOAL_SIZE && op.input(0).type() == TK_UINT8;
  traversal.pairs = !is_frugal && is_worth_pairs(traversal, goal);
  traversal.on_stack =
      is_frugal && (traversal.form == Form::conv || traversal.form == Form::depthwise);
  if (!by_rows) flatten_to_one_row(traversal);
  traversal.by_groups = (by_rows || goal == TK_GOAL_SPEED) && is_worth_groups(traversal);
  if (traversal.form != Form::conv) return traversal;
  const WindowAxis& columns = traversal.window.columns;
  traversal.pairs &= columns.output > 1;
  if (traversal.reads_in_place() && !traversal.window.reads_padding()) {
    traversal.form = Form::pointwise;
    traversal.on_stack = false;
    return traversal;
  }
  const std::int64_t room =
      strip_budget(traversal, op, goal) - traversal.input_bytes() * traversal.products;
  const std::int64_t fitting = room / traversal.strip_step() + 1;
  traversal.strip_pixels = fitting >= columns.output ? columns.output
                           : traversal.pairs         ? fitting / 2 * 2
                                                     : fitting;
  return traversal;
}

Traversal traversal_of(const Emission& emission) {
  return traversal_of(layer_of(emission.op), emission.op, emission.setting.goal,
                      emission.by_rows());
}

std::string function_of(const Traversal& traversal) {
  constexpr const char* kForms[] = {"conv", "pointwise", "dense", "depthwise"};
  return std::string("tkt_dsp_") + kForms[static_cast<int>(traversal.form)] +
         (traversal.accumulates() ? "_rows" : "");
}

bool clamps(const Emission& emission) {
  return emission.values.integer("activation_max") - emission.values.integer("activation_min") <
         255;
}

}  // namespace toolkit::plugins::tuned
