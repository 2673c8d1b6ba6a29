// The loops are written here, so their cycles are counted from their instructions, and are one
// term. The other terms are for the C around them, and for code that is fetched again.
#include "plugins/tuned/layers/work.hpp"

#include <algorithm>

#include "plugins/costs/windows.hpp"
#include "plugins/tuned/layers/packing.hpp"

namespace toolkit::plugins::tuned {
namespace {

std::int64_t pieces_of(std::int64_t whole, std::int64_t piece) {
  return (whole + piece - 1) / piece;
}

std::int64_t bytes_of(const PackedWords& table) { return 4 * std::ssize(table.words()); }

/// It counts rescaling and storing the outputs of a group.
std::int64_t ending_cycles(const Numbers& numbers, std::int64_t pixels, std::int64_t channels) {
  constexpr std::int64_t kByRounding[] = {4, 3, 5, 6, 10};
  const std::int64_t loads = numbers.shares_factor ? 2 : words_in_end(numbers.rounding) * channels;
  return pixels * channels * kByRounding[static_cast<int>(numbers.rounding)] + loads + 2;
}

std::int64_t turns_of(const ProductsLoop& loop, std::int64_t group) {
  const std::int64_t unroll = loop.unroll(group);
  return loop.blocks() > unroll ? pieces_of(loop.blocks(), unroll) : 0;
}

std::int64_t group_cycles(const ProductsLoop& loop, std::int64_t channels) {
  if (channels == 0) return 0;
  const std::int64_t words = pieces_of(channels, 2);
  const std::int64_t sums = loop.pixels * channels;
  const std::int64_t unpacking = words + (loop.numbers.mixed ? 0 : channels / 2 + loop.pixels - 1);
  const std::int64_t inputs = loop.pixels == 2 ? 6 : loop.strip_step != 0 ? 3 : 4;
  const std::int64_t block = inputs + 2 * (words + unpacking + sums);
  const std::int64_t leftover = loop.depth % kBlockInputs;
  const std::int64_t ending = loop.accumulates
                                  ? channels + 2
                                  : ending_cycles(loop.numbers, loop.pixels, channels) + sums / 2;
  return loop.blocks() * block + leftover / 2 * (block / 2 + 1) + leftover % 2 * (sums + 5) +
         turns_of(loop, channels) * (3 + 2 * loop.pixels) + (loop.skewed ? 2 * sums : sums) +
         ending + 8 + 2 * loop.pixels;
}

std::int64_t pass_cycles(const ProductsLoop& loop) {
  const std::int64_t summing = loop.widens() ? 2 : loop.strip_step != 0 ? 2 + 4 * loop.pixels : 3;
  const std::int64_t each_block = (loop.widens() ? 11 : 0) + (loop.skewed ? summing : 0);
  const std::int64_t reading = each_block != 0
                                   ? each_block * pieces_of(loop.depth, kBlockInputs) +
                                         6 * turns_of(loop, std::min(loop.channels, kGroupChannels))
                                   : 0;
  return 20 + reading + loop.channels / kGroupChannels * group_cycles(loop, kGroupChannels) +
         group_cycles(loop, loop.channels % kGroupChannels);
}

/// This is about the number of multiplications in its code.
std::int64_t length_of(const ProductsLoop& loop) {
  const std::int64_t group = std::min(loop.channels, kGroupChannels);
  const std::int64_t inputs = kBlockInputs * std::min(loop.blocks(), loop.unroll(group));
  return loop.pixels * group * (inputs + loop.depth % kBlockInputs + 6) / 2;
}

/// It returns the runs of pixels in a row.
std::int64_t count_strips(const Traversal& traversal, std::int64_t rows, costs::Work& work) {
  const WindowAxis& axis = traversal.window.columns;
  const GatherLoop loop{false, traversal.pairs, traversal.window.input_channels,
                        traversal.window.rows.taps};
  const std::int64_t direct =
      traversal.reads_in_place() ? inner_outputs(traversal.window.columns).count() : 0;
  const std::int64_t pixels = axis.output - direct;
  const std::int64_t strips = pieces_of(pixels, traversal.strip_pixels);
  const std::int64_t columns = traversal.shares_columns()
                                   ? pixels * axis.stride + strips * (axis.taps - axis.stride)
                                   : pixels * axis.taps;
  const std::int64_t sweeps[] = {strips, strips * axis.taps, pixels};
  std::int64_t padded_sweeps = 0;
  // A sweep that meets padding takes a call more.
  const std::int64_t reach_of_sweep[] = {traversal.strip_pixels * axis.stride, axis.dilation,
                                         axis.stride};
  for (const std::int64_t reach : {axis.padding, axis.overhang()})
    padded_sweeps += pieces_of(std::max<std::int64_t>(reach, 0),
                               reach_of_sweep[static_cast<int>(traversal.sweep())]);
  const std::int64_t gathers = sweeps[static_cast<int>(traversal.sweep())] + padded_sweeps;
  const double each_channel = !loop.moves_words() ? 2.4 : loop.widens ? 1.4 : 0.65;
  const double run = 5 + each_channel * static_cast<double>(loop.channels) +
                     static_cast<double>(loop.looped()) * 5 / 16;
  work.count("gathers", rows * gathers);
  const double rows_down = loop.goes_down() ? static_cast<double>(traversal.window.batches) *
                                                  costs::coverage_of(traversal.window.rows).whole
                                            : 0;
  const double runs = (static_cast<double>(rows) - rows_down) * static_cast<double>(loop.rows);
  const double column_down = 5 + 3.3 * static_cast<double>(loop.rows);
  const double padding_runs = rows_down * static_cast<double>(loop.rows * padded_sweeps);
  work.count("gathered_rows", runs * static_cast<double>(gathers) + padding_runs);
  work.count("gather_cycles",
             (runs * run + rows_down * column_down) * static_cast<double>(columns));
  work.count("runs", rows * (strips + (direct != 0 ? 1 : 0)));
  return strips + (direct != 0 ? 1 : 0);
}

void count_matrix(const Traversal& traversal, const Emission& emission, costs::Work& work) {
  const auto packing = pack_matrix(traversal, emission.op, emission.values);
  const bool gathers = traversal.form == Layer::Form::conv;
  const std::int64_t rows = traversal.window.batches *
                            (!gathers && traversal.is_one_run() ? 1 : traversal.window.rows.output);
  const std::int64_t width = traversal.pixels() / rows;
  const std::int64_t runs_in_row = gathers ? count_strips(traversal, rows, work) : 1;
  const std::int64_t pairs = traversal.pairs ? rows * (width / 2) : 0;
  const std::int64_t singles = traversal.pixels() - 2 * pairs;
  const ProductsLoop& single = packing.loop;
  ProductsLoop pair = single;
  pair.pixels = 2;

  const std::int64_t length = length_of(traversal.pairs ? pair : single);
  work.count("loop_cycles", pairs * pass_cycles(pair) + singles * pass_cycles(single));
  work.count("clamped_outputs", clamps(emission) ? traversal.pixels() * single.channels : 0);
  work.stream(bytes_of(packing.table), pairs + singles);
  work.each_call("code", length);
  if (traversal.form == Layer::Form::dense) return;
  const bool is_ragged = single.channels > kGroupChannels && single.channels % kGroupChannels != 0;
  work.count("rows", rows);
  work.count("odd_runs", traversal.pairs ? singles : 0);
  work.count("ragged_pairs", is_ragged ? pairs : 0);
  work.count("code_of_runs", (rows * runs_in_row - (traversal.by_rows ? rows : 1)) * length);
}

void count_matrix_rows(const Traversal& traversal, const Emission& emission, costs::Work& work) {
  const auto packing = pack_matrix_rows(traversal, emission.op, emission.values);
  const std::int64_t rows = traversal.products / packing.loop.depth;
  work.count("loop_cycles", rows * pass_cycles(packing.loop));
  work.count("rows", rows);
  work.count("outputs", packing.loop.channels);
  work.each_call("code", length_of(packing.loop));
}

std::int64_t pixel_cycles(const FilterLoop& loop) {
  const auto group = [&](std::int64_t channels) -> std::int64_t {
    if (channels == 0) return 0;
    const bool by_bytes = loop.fan != 0 || channels == 1;
    const std::int64_t pair = 6 + 2 * channels + (by_bytes ? 0 : channels + channels / 3);
    const std::int64_t odd_tap = 4 + channels + (by_bytes ? 0 : 2);
    return loop.taps / 2 * pair + loop.taps % 2 * odd_tap + channels +
           ending_cycles(loop.numbers, 1, channels) + (loop.lingers ? 11 : 9);
  };
  return 12 + loop.channels / loop.group() * group(loop.group()) +
         group(loop.channels % loop.group());
}

void count_filter(const Traversal& traversal, const Emission& emission, costs::Work& work) {
  const auto packing = pack_filter(traversal, emission.op, emission.values, 1);
  const auto& [batches, down, across, inputs, outputs] = traversal.window;
  const std::int64_t rows = batches * down.output;
  const std::int64_t padded_rows =
      rows - batches * static_cast<std::int64_t>(costs::coverage_of(down).whole);
  const std::int64_t inner = inner_outputs(traversal.window.columns).count();
  const std::int64_t inner_runs = (rows - padded_rows) * std::min<std::int64_t>(inner, 1) +
                                  padded_rows * pieces_of(inner, traversal.blank_pixels());
  std::int64_t runs = inner_runs + rows * (across.output - inner);
  std::int64_t cycles = traversal.pixels() * pixel_cycles(packing.loop);
  if (const std::int64_t join = traversal.join(); join != 0 && inner >= join) {
    FilterLoop joined = packing.loop;
    joined.channels = kGroupChannels;
    cycles += rows * (inner / join) * (pixel_cycles(joined) - join * pixel_cycles(packing.loop));
    runs += inner % join != 0 ? rows : 0;
  }
  work.count("loop_cycles", cycles);
  work.count("rows", rows);
  work.count("window_rows", runs * down.taps);
  work.count("runs", runs);
  work.count("taps", runs * traversal.products);
  work.count("runs_by_groups", traversal.by_groups ? inner_runs : 0);
  work.count("groups", traversal.by_groups ? inner_runs * (outputs / packing.loop.group()) : 0);
  work.count("clamped_outputs", clamps(emission) ? traversal.pixels() * outputs : 0);
  work.count("code_of_runs", runs * std::min<std::int64_t>(traversal.products, 24) *
                                 (outputs % packing.loop.group() != 0 ? 2 : 1));
  work.stream(bytes_of(packing.table), traversal.by_groups ? runs : traversal.pixels());
}

}  // namespace

void count_dsp(const Emission& emission, costs::Work& work) {
  const Traversal traversal = traversal_of(emission);
  work.kernel = function_of(traversal);
  const auto count = traversal.accumulates()                    ? count_matrix_rows
                     : traversal.form == Layer::Form::depthwise ? count_filter
                                                                : count_matrix;
  count(traversal, emission, work);
}

}  // namespace toolkit::plugins::tuned
