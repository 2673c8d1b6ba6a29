// This counts what the hybrid kernels do, loop by loop.
#include <cmath>

#include "plugins/costs/windows.hpp"
#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/operators/hybrid.hpp"

namespace toolkit::plugins::portable {
namespace {

constexpr int kUnitsInPass = 4;
constexpr double kLevelsAtOnce = 64;

void count_ranges(const Counting& c, double ranges, double values, bool is_asymmetric) {
  c.work.count(is_asymmetric ? "asymmetric_ranges" : "ranges", ranges);
  c.work.count("values", ranges * values);
}

/// This is how tkp_add_products is called: for so many runs, with so many inputs in all.
struct Products {
  double runs;
  double inputs;
  int units;
  bool is_asymmetric;
  bool is_packed = false;
  bool is_contiguous = true;
};

void count_products(const Counting& c, const Products& p) {
  const double parts = p.runs == 0 ? 0 : p.runs * std::ceil(p.inputs / p.runs / kLevelsAtOnce);
  const int quads = p.is_contiguous && !p.is_packed ? p.units / kUnitsInPass : 0;
  const int singles = p.units - quads * kUnitsInPass;
  c.work.count("parts", parts);
  c.work.count("levels", p.inputs);
  c.work.count("quad_runs", parts * quads);
  c.work.count(p.is_asymmetric ? "offset_turns" : "turns", p.inputs * quads);
  c.work.count("runs", parts * singles);
  c.work.count(p.is_packed ? "packed_macs" : "macs", p.inputs * singles);
}

void count_hybrid_conv(const tkp_hybrid_conv_params& p, const Counting& c) {
  const tkp_window& window = p.window;
  const bool is_transposed = c.is("tkp_hybrid_transpose");
  const auto taps_of = [&](tkp_window_axis axis) {
    if (is_transposed) std::swap(axis.input, axis.output);
    return costs::coverage_of(axis).taps;
  };
  const double columns = 1.0 * window.batches * window.columns.output;
  const double patch_rows = columns * taps_of(window.rows);
  const double taps = window.batches * taps_of(window.rows) * taps_of(window.columns);
  const bool is_asymmetric = p.weighting.is_asymmetric != 0;
  c.work.stream(c.op.input(1).size(), taps / window.rows.taps / window.columns.taps);
  count_ranges(c, window.batches,
               1.0 * window.rows.input * window.columns.input * window.input_channels,
               is_asymmetric);
  c.work.count("pixels", columns * window.rows.output);
  c.work.count("outputs", columns * window.rows.output * window.output_channels);
  if (c.is("tkp_hybrid_depthwise")) {
    c.work.count("taps", taps);
    c.work.count("levels", taps * window.input_channels);
    c.work.count(p.weighting.is_packed != 0 ? "packed_macs" : "macs",
                 taps * window.output_channels);
    return;
  }
  if (is_transposed) c.work.count("tried_taps", patch_rows * window.columns.taps);
  const bool joins_taps =
      !is_transposed && 1LL * window.columns.dilation * window.input_channels == p.group_inputs;
  const int groups = window.input_channels / p.group_inputs;
  count_products(c, {groups * (joins_taps ? patch_rows : taps), taps * window.input_channels,
                     p.group_outputs, is_asymmetric, p.weighting.is_packed != 0});
}

void count_rows(const Counting& c, const tkp_hybrid_weighting& weighting, double rows, int depth,
                int units, bool is_contiguous) {
  const bool is_asymmetric = weighting.is_asymmetric != 0;
  if (c.op.input(1).is_constant()) c.work.stream(c.op.input(1).size(), rows);
  count_ranges(c, rows, depth, is_asymmetric);
  count_products(
      c, {rows, rows * depth, units, is_asymmetric, weighting.is_packed != 0, is_contiguous});
  c.work.count("outputs", rows * units);
}

void count_hybrid_dense(const tkp_hybrid_dense_params& p, const Counting& c) {
  count_rows(c, p.weighting, p.batches, p.depth, p.units, true);
}

void count_hybrid_matmul(const tkp_hybrid_matmul_params& p, const Counting& c) {
  count_rows(c, p.weighting, 1.0 * p.batches[0] * p.batches[1] * p.batches[2] * p.rows, p.depth,
             p.columns, p.right.depth_step == 1);
}

void count_hybrid_svdf(const tkp_hybrid_svdf_params& p, const Counting& c) {
  const double batches = p.batches;
  c.work.stream(c.op.input(1).size() + c.op.input(2).size(), batches);
  count_ranges(c, batches, p.depth, p.is_asymmetric != 0);
  count_products(c, {batches, batches * p.depth, p.units * p.rank, p.is_asymmetric != 0});
  c.work.count("filters", batches * p.units * p.rank);
  c.work.count("history", batches * p.units * p.rank * p.memory);
}

void count_hybrid_lstm(const tkp_hybrid_lstm_params& p, const Counting& c) {
  const double steps = 1.0 * p.batches * p.steps;
  const double inputs = 1.0 * p.depth + p.units;
  c.work.stream(inputs * p.units * int{TKP_LSTM_GATES}, steps);
  count_ranges(c, steps, inputs, p.is_asymmetric != 0);
  c.work.count("outputs", steps * p.units);
  c.work.count("macs", steps * p.units * inputs);
}

void count_decoding(const tkp_decode_params& p, const Counting& c) {
  const double lines = c.is("tkp_decode_all") ? p.lines : p.lookups;
  c.work.count("lines", lines);
  c.work.count(p.is_packed != 0 ? "packed_values" : "values", lines * p.length);
}

}  // namespace

void count_hybrid_work(const Counting& counting) {
  counting.with(count_hybrid_conv);
  counting.with(count_hybrid_dense);
  counting.with(count_hybrid_matmul);
  counting.with(count_hybrid_svdf);
  counting.with(count_hybrid_lstm);
  counting.with(count_decoding);
}

}  // namespace toolkit::plugins::portable
