// The host makes these operators for --hop, and docs/reference/hops.md defines them. No model file
// can hold their options.
#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/kernels/hops/tkp_hops.h"
#include "plugins/portable/operators/layer_parts.hpp"

namespace toolkit::plugins::portable {
namespace {

constexpr const char* kHopCosts = "portable_hops";

std::size_t time_axis_of(const sdk::Operator& op) {
  require(op.options().find("axis") != nullptr, "only --hop makes it");
  return axis_index(op.options().integer("axis"), op.input(0).rank());
}

LayerPointer build_keep_rows(const sdk::Operator& op, const sdk::Values& /*values*/,
                             sdk::Kernel& /*kernel*/) {
  const std::size_t axis = time_axis_of(op);
  const Extents shape = extents_of(op.output());
  const auto rows_of = [&](const sdk::Tensor& part) {
    Extents like = shape;
    like.at(axis) = part.dim(static_cast<int>(axis));
    expect_shape(part, like);
    return like[axis];
  };
  const std::int64_t given = rows_of(op.input(0));
  const std::int64_t head = op.has_input(1) ? rows_of(op.input(1)) : 0;
  const std::int64_t shift = op.options().integer("shift");
  const std::int64_t tail = op.options().integer("taken");
  expect(op.output().is_variable() && shift > 0 && shift <= tail && tail <= given &&
             head + tail <= shape[axis],
         "its rows do not fit its state");
  const std::int64_t row_bytes = elements_of(shape, axis + 1) * bytes_per_element(op.output());
  auto layer = TKP_LAYER_OF(op, "tkp_keep_rows.c", tkp_keep_rows_params, tkp_keep_rows);
  layer->cost_family = kHopCosts;
  TKP_SET(layer, blocks, elements_of(shape, 0, axis));
  TKP_SET(layer, head_bytes, head * row_bytes);
  TKP_SET(layer, kept_bytes, (shape[axis] - head - tail) * row_bytes);
  TKP_SET(layer, shift_bytes, shift * row_bytes);
  TKP_SET(layer, tail_bytes, tail * row_bytes);
  TKP_SET(layer, tail_step, given * row_bytes);
  return layer;
}

/// The sums run over the axes from "axis" to "last_axis".
Extents summed_extents(const sdk::Operator& op) {
  const Extents shape = extents_of(op.input(0));
  const std::size_t first = time_axis_of(op);
  const std::size_t end = axis_index(op.options().integer("last_axis"), shape.size()) + 1;
  expect(first < end && op.input(0).elements() != 0, "it sums nothing");
  Extents extents{elements_of(shape, 0, first), elements_of(shape, first, end),
                  elements_of(shape, end)};
  expect(op.output().elements() == extents[0] * extents[2],
         "the output does not fit the axes that are kept");
  return extents;
}

LayerPointer build_part_sums(const sdk::Operator& op, const sdk::Values& /*values*/,
                             sdk::Kernel& /*kernel*/) {
  const Extents extents = summed_extents(op);
  const bool is_narrow = op.input(0).type() == TK_INT8 && op.output().type() == TK_INT16;
  require(is_narrow || op.output().type() == TK_INT32, "the sums must be int32");
  NamedKernel<tkp_part_sums_params> function TKP_KERNEL(tkp_part_sums_s8_s16);
  if (!is_narrow) {
    function =
        kernel_for<tkp_part_sums_params>(op.input(0), {{TK_INT8, TKP_KERNEL(tkp_part_sums_s8)},
                                                       {TK_UINT8, TKP_KERNEL(tkp_part_sums_u8)},
                                                       {TK_INT16, TKP_KERNEL(tkp_part_sums_s16)}});
  }
  auto layer = TKP_LAYER(op, "tkp_part_sums.c", tkp_part_sums_params, function);
  layer->cost_family = kHopCosts;
  TKP_SET(layer, blocks, extents[0]);
  TKP_SET(layer, count, extents[1]);
  TKP_SET(layer, width, extents[2]);
  return layer;
}

/// The sums carry the quantisation of what was summed.
LayerPointer build_total_sums(const sdk::Operator& op, const sdk::Values& /*values*/,
                              sdk::Kernel& /*kernel*/) {
  const Extents extents = summed_extents(op);
  const sdk::Tensor sums = op.input(0);
  const sdk::Tensor output = op.output();
  const std::string reduction = op.options().text("reduction");
  const std::int64_t count = op.options().integer("count");
  expect(count > 0 && count <= INT32_MAX, "it needs the count of what was summed");
  const auto function = kernel_for<tkp_total_sums_params>(
      sums,
      {{TK_INT16, TKP_KERNEL(tkp_total_sums_s16)}, {TK_INT32, TKP_KERNEL(tkp_total_sums_s32)}});
  auto layer = TKP_LAYER(op, "tkp_part_sums.c", tkp_total_sums_params, function);
  layer->cost_family = kHopCosts;
  TKP_SET(layer, parts.blocks, extents[0]);
  TKP_SET(layer, parts.count, extents[1]);
  TKP_SET(layer, parts.width, extents[2]);
  TKP_SET(layer, least, limits_of(output.type()).first);
  TKP_SET(layer, most, limits_of(output.type()).second);
  TKP_SET(layer, output_bytes, bytes_per_element(output));
  if (reduction == "AVERAGE_POOL_2D") {
    TKP_SET(layer, divisor, count);
    return layer;
  }
  expect(reduction == "MEAN" || reduction == "SUM", "it finishes no known reduction");
  require_one_scale(output);
  sdk::FixedPoint factor = checked_factor(sums.scale() / double{output.scale()});
  if (reduction == "MEAN") factor = divided(factor, count);
  TKP_SET(layer, bias, static_cast<std::int32_t>(-sums.zero_point() * count));
  TKP_SET(layer, multiplier, factor.multiplier);
  TKP_SET(layer, shift, factor.shift);
  TKP_SET(layer, output_offset, output.zero_point());
  return layer;
}

constexpr Record kHopRecords[] = {
    built<build_keep_rows>("KEEP_ROWS", "Tt>T", kAll),
    built<build_part_sums>("PART_SUMS", "T>.", kQuantised),
    built<build_total_sums>("TOTAL_SUMS", ".>T", kQuantised),
};

void count_kept_rows(const tkp_keep_rows_params& p, const Counting& c) {
  // memmove takes words only where both addresses are aligned, which repeats every four blocks.
  const std::int64_t block_bytes = std::int64_t{p.head_bytes} + p.kept_bytes + p.tail_bytes;
  for (std::int64_t block = 0; block < 4; ++block) {
    const bool is_odd = (block * block_bytes + p.head_bytes) % 4 != 0 || p.shift_bytes % 4 != 0;
    c.work.count(is_odd ? "odd_moved_bytes" : "moved_bytes",
                 (p.blocks + 3 - block) / 4 * p.kept_bytes);
  }
  c.work.count("blocks", p.blocks);
  if (p.head_bytes != 0) count_copies(p.blocks, p.head_bytes, c.work);
  count_copies(p.blocks, p.tail_bytes, c.work);
}

void count_part_sums(const tkp_part_sums_params& p, const Counting& c) {
  const std::int64_t fours = std::int64_t{p.blocks} * (p.width / 4);
  const std::int64_t singles = std::int64_t{p.blocks} * (p.width % 4);
  c.work.count("blocks", p.blocks);
  c.work.count("fours", fours);
  c.work.count("singles", singles);
  c.work.count("turns_of_four", fours * p.count);
  c.work.count("single_turns", singles * p.count);
}

void count_total_sums(const tkp_total_sums_params& p, const Counting& c) {
  count_part_sums(p.parts, c);
  c.work.count(p.divisor != 0 ? "divided" : "rescaled", 1.0 * p.parts.blocks * p.parts.width);
}

}  // namespace

std::span<const Record> hop_records() { return kHopRecords; }

void count_hop_work(const Counting& counting) {
  counting.with(count_kept_rows);
  counting.with(count_part_sums);
  counting.with(count_total_sums);
}

}  // namespace toolkit::plugins::portable
