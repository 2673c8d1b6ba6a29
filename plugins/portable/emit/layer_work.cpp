#include "plugins/costs/windows.hpp"
#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/kernels/layers/tkp_layers.h"
#include "plugins/portable/kernels/layers/tkp_recurrent.h"
#include "plugins/portable/kernels/tkp_reduce.h"
#include "plugins/portable/record.hpp"

namespace toolkit::plugins::portable {
namespace {

constexpr int kLanes = 4;

/// These are sums over all output pixels.
struct Slide {
  double pixels;
  double whole_pixels;
  double patch_rows;
  double taps;
  double whole_taps;
};

Slide count_slide(const tkp_window& window, costs::Work& work) {
  const costs::Coverage rows = costs::coverage_of(window.rows);
  const costs::Coverage columns = costs::coverage_of(window.columns);
  const double batches = window.batches;
  const double whole = batches * rows.whole * columns.whole;
  const Slide slide{batches * window.rows.output * window.columns.output, whole,
                    batches * rows.taps * window.columns.output, batches * rows.taps * columns.taps,
                    whole * window.rows.taps * window.columns.taps};
  work.count("rows", batches * window.rows.output);
  work.count("pixels", slide.pixels);
  return slide;
}

/// An int8 kernel has a cheaper loop for the taps that need no input offset.
double taps_with_offset(const tkp_weighting& weighting, const Slide& slide) {
  if (weighting.input_offset == 0) return 0;
  return slide.taps - (weighting.folded_bias != nullptr ? slide.whole_taps : 0);
}

bool sums_in_lanes(const Counting& c) {
  return c.op.input(0).type() == TK_INT8 && c.op.input(1).type() == TK_INT8;
}

void stream_weights(const Counting& c, double passes) {
  if (!c.op.input(1).is_constant()) return;
  const bool has_bias = c.op.has_input(2) && c.op.input(2).is_constant();
  c.work.stream(c.op.input(1).size() + (has_bias ? c.op.input(2).size() : 0), passes);
}

void count_transpose_conv(const tkp_conv_params& p, const Counting& c) {
  // It is a convolution from the output to the input.
  const auto taps = [](tkp_window_axis axis) {
    std::swap(axis.input, axis.output);
    axis.dilation = 1;
    return costs::coverage_of(axis).taps;
  };
  const tkp_window& window = p.window;
  const double columns = 1.0 * window.batches * window.columns.output;
  const double channels = window.output_channels;
  const double runs = window.batches * taps(window.rows) * taps(window.columns) * channels;
  c.work.count("pixels", columns * window.rows.output);
  c.work.count("outputs", columns * window.rows.output * channels);
  c.work.count("patch_rows", columns * taps(window.rows) * channels);
  c.work.count("runs", runs);
  c.work.count("macs", runs * window.input_channels);
}

void count_conv(const tkp_conv_params& p, const Counting& c) {
  if (c.is("tkp_transpose")) return count_transpose_conv(p, c);
  const tkp_window& window = p.window;
  const Slide slide = count_slide(window, c.work);
  const bool is_depthwise = c.is("tkp_depthwise");
  const double depth = is_depthwise ? 1 : p.group_inputs;
  const bool joins_taps =
      is_depthwise || 1LL * window.columns.dilation * window.input_channels == p.group_inputs;
  const double runs = joins_taps ? slide.patch_rows : slide.taps;
  stream_weights(c, slide.taps / window.rows.taps / window.columns.taps);

  double singles = window.output_channels;
  if (sums_in_lanes(c)) {
    const bool spreads = is_depthwise && p.group_outputs == 1;
    const int groups = spreads ? 1 : window.output_channels / std::max(p.group_outputs, 1);
    const bool has_lanes = !is_depthwise || spreads || p.group_outputs % kLanes == 0;
    const int in_group = spreads ? window.output_channels : p.group_outputs;
    const int quads = has_lanes ? groups * (in_group / kLanes) : 0;
    singles -= quads * kLanes;
    const double turns = quads * slide.taps * depth;
    const bool is_one_run = !is_depthwise && window.rows.taps == 1 && joins_taps;
    c.work.count("quads", quads * slide.pixels);
    c.work.count("quad_runs", is_one_run ? 0 : quads * runs);
    if (is_depthwise && !spreads) {
      c.work.count("shared_turns", turns);
    } else {
      const double offset_turns = quads * taps_with_offset(p.weighting, slide) * depth;
      c.work.count("turns", turns - offset_turns);
      c.work.count("offset_turns", offset_turns);
    }
  }
  c.work.count("outputs", singles * slide.pixels);
  c.work.count("runs", singles * runs);
  c.work.count("macs", singles * slide.taps * depth);
}

void count_dense(const tkp_dense_params& p, const Counting& c) {
  const double batches = p.batches;
  const double runs = c.by_rows ? 1.0 * p.depth / p.row_size : batches;
  const int quads = sums_in_lanes(c) ? p.units / kLanes : 0;
  const double singles = p.units - quads * kLanes;
  stream_weights(c, batches);
  if (sums_in_lanes(c)) {
    const bool has_offset = p.weighting.input_offset != 0 && p.weighting.folded_bias == nullptr;
    c.work.count("quads", batches * quads);
    c.work.count("quad_runs", runs * quads);
    c.work.count("turns", batches * quads * p.depth);
    if (has_offset) c.work.count("offset_turns", batches * quads * p.depth);
    if (p.weighting.filter_offset != 0) c.work.count("summed_inputs", batches * p.depth);
  }
  c.work.count("outputs", batches * singles);
  c.work.count("runs", runs * singles);
  c.work.count("macs", batches * singles * p.depth);
}

void count_matmul(const tkp_matmul_params& p, const Counting& c) {
  const double batches = 1.0 * p.batches[0] * p.batches[1] * p.batches[2];
  stream_weights(c, p.rows);
  c.work.count("batches", batches);
  c.work.count("rows", batches * p.rows);
  c.work.count("outputs", batches * p.rows * p.columns);
  c.work.count("macs", batches * p.rows * p.columns * p.depth);
}

void count_svdf(const tkp_svdf_params& p, const Counting& c) {
  const double filters = 1.0 * p.batches * p.units * p.rank;
  stream_weights(c, p.batches);
  c.work.count("filters", filters);
  c.work.count("outputs", filters / p.rank);
  c.work.count("macs", filters * p.depth);
  c.work.count("history", filters * p.memory);
}

void count_lstm(const tkp_lstm_params& p, const Counting& c) {
  const double steps = 1.0 * p.batches * p.steps;
  c.work.stream(TKP_LSTM_GATES * (c.op.input(TKP_LSTM_INPUT_WEIGHTS).size() +
                                  c.op.input(TKP_LSTM_STATE_WEIGHTS).size()),
                steps);
  c.work.count("outputs", steps * p.units);
  c.work.count("macs", steps * p.units * p.depth);
  c.work.count("state_macs", steps * p.units * p.units);
}

void count_pool(const tkp_pool_params& p, const Counting& c) {
  const Slide slide = count_slide(p.window, c.work);
  c.work.count("outputs", slide.pixels * p.window.input_channels);
  c.work.count("runs", slide.patch_rows * p.window.input_channels);
  c.work.count("values", slide.taps * p.window.input_channels);
}

void count_reduction(const tkp_reduce_params& p, const Counting& c) {
  const auto size_of = [](const tkp_reduce_axes& axes) {
    return 1.0 * axes.extents[0] * axes.extents[1] * axes.extents[2];
  };
  const double outputs = size_of(p.kept);
  const double values = outputs * size_of(p.reduced);
  // Wide integers seldom come by rows, and have no figures of their own for it.
  if (c.by_rows && kFeatures.has(c.op.input(0).type())) {
    c.work.each_call("channels", outputs);
    c.work.count("row_outputs", outputs);
    c.work.count("row_runs", values / p.row_pixels);
    c.work.count("row_values", values);
  } else {
    c.work.count("outputs", outputs);
    c.work.count("runs", outputs * p.reduced.extents[0] * p.reduced.extents[1]);
    c.work.count("values", values);
  }
}

void count_arg(const tkp_arg_params& p, const Counting& c) {
  c.work.count("outputs", 1.0 * p.outer * p.inner);
  c.work.count("values", 1.0 * p.outer * p.inner * p.extent);
}

}  // namespace

void count_layer_work(const Counting& counting) {
  counting.with(count_conv);
  counting.with(count_dense);
  counting.with(count_matmul);
  counting.with(count_svdf);
  counting.with(count_lstm);
  counting.with(count_pool);
  counting.with(count_reduction);
  counting.with(count_arg);
}

}  // namespace toolkit::plugins::portable
