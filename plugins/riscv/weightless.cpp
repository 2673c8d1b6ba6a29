#include "weightless.hpp"

#include <algorithm>
#include <toolkit/support/features.hpp>
#include <toolkit/support/operands.hpp>
#include <toolkit/support/sharing.hpp>

#include "prices.hpp"

namespace toolkit::plugins::riscv {
namespace {

/// A pool's rows are listed on the stack.
constexpr std::int64_t kMostPoolRows = 64;

sdk::Kernel weightless_kernel(const std::string& name, const Core& core) {
  return {.name = core.has_vectors ? name + "_zve" : name, .flags = TK_KERNEL_DISPENSABLE};
}

sdk::Kernel choose_add(const sdk::Operator& op, const Core& core) {
  require_operands(op, "TT>T", {TK_INT8});
  const sdk::Tensor output = op.output();
  require_activations(output);
  sdk::Kernel kernel = weightless_kernel("tkr_add", core);
  for (const std::size_t i : {0, 1}) {
    require_activations(op.input(i));
    require(std::ranges::equal(op.input(i).shape(), output.shape()), "it broadcasts an input");
    // The last rescaling is then a shift to the right.
    require(op.input(i).scale() < 0x1p17 * output.scale(), "its scales are out of proportion");
    kernel.inputs[i].layout = TK_LAYOUT_ANY;
  }
  kernel.outputs[0].layout = TK_LAYOUT_ANY;
  if (has_rows(output)) kernel.rows = TK_ROWS_RING;
  allow_sharing(op, Sharing::elementwise, kernel);
  return kernel;
}

std::int64_t rows_of(const sdk::Tensor& tensor) { return has_rows(tensor) ? tensor.dim(1) : 1; }

std::unique_ptr<Step> make_add_step(const sdk::Operator& op, const sdk::Values& values,
                                    const Core& core) {
  auto made = std::make_unique<StepOf<tkr_sum>>("tkr_sum", RISCV_ROUTINE(tkr_add, "tkr_add.c"));
  StepOf<tkr_sum>& step = *made;
  step.has_second_input = true;
  const bool second_is_coarse = op.input(1).scale() > op.input(0).scale();
  const std::string coarse = second_is_coarse ? "input2" : "input1";
  const std::string fine = second_is_coarse ? "input1" : "input2";
  // The kernels always shift right. Where the factor needs no shift, the input is doubled for it.
  const std::int64_t fine_right = -values.integer(fine + "_shift");
  RISCV_SET(step, compute,
            core.has_vectors ? RISCV_ROUTINE(tkr_sums_zve, "tkr_add.c")
                             : RISCV_ROUTINE(tkr_sums, "tkr_add.c"));
  RISCV_SET(step, rows, rows_of(op.output()));
  RISCV_SET(step, row_bytes, op.output().elements() / rows_of(op.output()));
  RISCV_SET(step, second_is_coarse, second_is_coarse ? 1 : 0);
  RISCV_SET(step, coarse_offset, values.integer(coarse + "_offset"));
  RISCV_SET(step, fine_offset, values.integer(fine + "_offset"));
  RISCV_SET(step, fine_left, values.integer("left_shift") + (fine_right == 0 ? 1 : 0));
  RISCV_SET(step, fine_multiplier, values.integer(fine + "_multiplier"));
  RISCV_SET(step, fine_right, std::max<std::int64_t>(fine_right, 1));
  RISCV_SET(step, multiplier, values.integer("output_multiplier"));
  RISCV_SET(step, right, std::max<std::int64_t>(-values.integer("output_shift"), 1));
  RISCV_SET(step, clamp, clamp_of(values));
  return made;
}

sdk::Cost estimate_add(const sdk::Operator& op, const sdk::Values& /*values*/,
                       const CostQuery& query) {
  const std::int64_t runs = query.by_rows != 0 ? rows_of(op.output()) : 1;
  const std::int64_t length = op.output().elements() / runs;
  Bill bill(query, kAddEntry, 100);
  if (query.core.has_vectors) {
    bill.use(kSumsZveCode, runs * (96 + 134 * strips(length, query.core)));
  } else {
    bill.use(kSumsCode, runs * (90 + 39 * length));
  }
  return bill.cost();
}

Window pool_window(const sdk::Operator& op) {
  require_operands(op, "T>T", {TK_INT8});
  require_activations(op.input(0));
  require_activations(op.output());
  const Window window = modest_window(op);
  require(window.input_channels == window.output_channels && !window.dilated() &&
              always_meets_input(window.rows) && always_meets_input(window.columns),
          "its output does not fit its input");
  return window;
}

/// Like TFLite's, a pool does not rescale: the output's quantisation only places the clamp.
tkr_clamp pool_clamp(const sdk::Values& values) {
  tkr_clamp clamp = clamp_of(values);
  clamp.offset = 0;
  return clamp;
}

sdk::Kernel choose_average(const sdk::Operator& op, const Core& core) {
  const Window window = pool_window(op);
  require(is_global(window.rows) && is_global(window.columns), "it averages only whole images");
  require(window.rows.input * window.columns.input < INT32_MAX / 256, "its sums may overflow");
  sdk::Kernel kernel = weightless_kernel("tkr_average", core);
  allow_sharing(op, Sharing::window, kernel);
  if (has_rows(op.input(0))) {
    kernel.rows = TK_ROWS_ACCUMULATE;
    kernel.accumulator_size = sizeof(std::int32_t) * window.input_channels;
  }
  return kernel;
}

std::unique_ptr<Step> make_average_step(const sdk::Operator& op, const sdk::Values& values,
                                        const Core& core) {
  const Window window = window_of(op);
  auto made = std::make_unique<StepOf<tkr_global_pool>>(
      "tkr_global_pool", RISCV_ROUTINE(tkr_average, "tkr_average.c"));
  StepOf<tkr_global_pool>& step = *made;
  RISCV_SET(step, compute,
            core.has_vectors ? RISCV_ROUTINE(tkr_totals_zve, "tkr_average.c")
                             : RISCV_ROUTINE(tkr_totals, "tkr_average.c"));
  RISCV_SET(step, batches, window.batches);
  RISCV_SET(step, rows, window.rows.input);
  RISCV_SET(step, columns, window.columns.input);
  RISCV_SET(step, channels, window.input_channels);
  RISCV_SET(step, clamp, pool_clamp(values));
  return made;
}

sdk::Cost estimate_average(const sdk::Operator& op, const sdk::Values& /*values*/,
                           const CostQuery& query) {
  const Window window = window_of(op);
  const std::int64_t channels = window.input_channels;
  const std::int64_t runs = query.by_rows != 0 ? window.rows.input : window.batches;
  const std::int64_t pixels = window.batches * window.rows.input * window.columns.input;
  const std::int64_t most = query.by_rows != 0 ? channels : std::int64_t{TKR_AVERAGED_CHANNELS};
  const std::int64_t parts = round_up(channels, most) / most;
  Bill bill(query, kAverageEntry, 110);
  bill.add(50 * runs * parts + 41 * window.batches * channels);
  if (query.core.has_vectors) {
    const std::int64_t count =
        channels / most * strips(most, query.core) + strips(channels % most, query.core);
    bill.use(kTotalsZveCode, count * (26 * runs + 17 * pixels));
  } else {
    bill.use(kTotalsCode, channels / TKR_LANES * (18 * runs + 13 * pixels) +
                              channels % TKR_LANES * (10 * runs + 6 * pixels));
  }
  return bill.cost();
}

sdk::Kernel choose_max_pool(const sdk::Operator& op, const Core& core) {
  const Window window = pool_window(op);
  require(!is_global(window.rows) || !is_global(window.columns), "its window is the whole image");
  require(window.rows.taps <= kMostPoolRows, "its window has too many rows");
  sdk::Kernel kernel = weightless_kernel("tkr_max_pool", core);
  allow_sharing(op, Sharing::window, kernel);
  if (has_rows(op.output())) kernel.rows = TK_ROWS_RING;
  return kernel;
}

std::unique_ptr<Step> make_max_pool_step(const sdk::Operator& op, const sdk::Values& values,
                                         const Core& core) {
  const Window window = window_of(op);
  auto made = std::make_unique<StepOf<tkr_pool>>(
      "tkr_pool", RISCV_ROUTINE(tkr_max_pool, "tkr_max_pool.c"), window.rows.taps);
  StepOf<tkr_pool>& step = *made;
  RISCV_SET(step, compute,
            core.has_vectors ? RISCV_ROUTINE(tkr_maxima_zve, "tkr_max_pool.c")
                             : RISCV_ROUTINE(tkr_maxima, "tkr_max_pool.c"));
  RISCV_SET(step, batches, window.batches);
  RISCV_SET(step, rows, axis_of(window.rows));
  RISCV_SET(step, columns, axis_of(window.columns));
  RISCV_SET(step, channels, window.input_channels);
  RISCV_SET(step, clamp, pool_clamp(values));
  return made;
}

sdk::Cost estimate_max_pool(const sdk::Operator& op, const sdk::Values& /*values*/,
                            const CostQuery& query) {
  const Window window = window_of(op);
  const std::int64_t rows = window.batches * window.rows.output;
  const std::int64_t input_rows = window.batches * all_taps_inside(window.rows);
  const std::int64_t pixels = rows * window.columns.output;
  const std::int64_t runs = input_rows * window.columns.output;
  const std::int64_t taps = input_rows * all_taps_inside(window.columns);
  Bill bill(query, kMaxPoolEntry, 80, window.rows.taps);
  bill.add(40 * rows + bill.row_lookup() * input_rows + 40 * pixels);
  if (query.core.has_vectors) {
    const std::int64_t count = strips(window.input_channels, query.core);
    bill.use(kMaximaZveCode, count * (14 * pixels + 5 * runs + 7 * taps));
  } else {
    const std::int64_t pairs = round_up(window.input_channels, 2) / 2;
    bill.use(kMaximaCode, 20 * pixels + pairs * (24 * pixels + 8 * runs + 12 * taps));
  }
  return bill.cost();
}

}  // namespace

const Family kAdd{choose_add, make_add_step, estimate_add};
const Family kGlobalAverage{choose_average, make_average_step, estimate_average};
const Family kMaxPool{choose_max_pool, make_max_pool_step, estimate_max_pool};

}  // namespace toolkit::plugins::riscv
