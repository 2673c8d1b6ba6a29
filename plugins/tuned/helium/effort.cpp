#include "plugins/tuned/helium/effort.hpp"

#include <algorithm>

namespace toolkit::plugins::tuned::helium {
namespace {

double real(std::int64_t value) { return static_cast<double>(value); }

class EffortCounter {
 public:
  EffortCounter(const Design& design, const sdk::Operator& op)
      : design_(design),
        window_(design.window),
        is_unsigned_(op.input(1).type() == TK_UINT8),
        has_zero_point_(op.input(1).zero_point() != 0) {}

  Effort count(bool by_rows) {
    const auto& [batches, rows, columns, inputs, outputs] = window_;
    effort_.rows = real(batches * rows.output);
    effort_.outputs = effort_.rows * real(columns.output * outputs);
    if (design_.method == Design::Method::pointwise) {
      const bool is_one_run = !by_rows && design_.has_even_steps();
      if (is_one_run) effort_.rows = real(batches);
      call_loops(columns.output * (is_one_run ? rows.output : 1), effort_.rows);
    } else {
      effort_.window_rows = effort_.rows * real(rows.taps);
      if (design_.method == Design::Method::patches) {
        walk_patches();
      } else {
        walk_taps();
      }
    }
    if (design_.method == Design::Method::filter) {
      size_filter();
    } else {
      size_products();
    }
    return effort_;
  }

 private:
  void walk_taps() {
    const WindowAxis& rows = window_.rows;
    const double padded_rows = real(window_.batches * (rows.output - inner_outputs(rows).count()));
    const auto aim = [&](std::int64_t pixels, double times) {
      if (pixels == 0) return;
      effort_.aimed_rows += times * real(rows.taps * ((window_.columns.taps + 3) / 4));
      call_loops(pixels, times);
    };
    const std::int64_t longest = design_.blank_pixels();
    std::int64_t x = 0;
    for (const std::int64_t end : design_.run_ends()) {
      const bool is_inner = taps_inside(window_.columns, x) == window_.columns.taps;
      const double with_blank = is_inner ? padded_rows : effort_.rows;
      aim(end - x, effort_.rows - with_blank);
      aim(longest, with_blank * real((end - x) / longest));
      aim((end - x) % longest, with_blank);
      x = end;
    }
  }

  void walk_patches() {
    const WindowAxis& columns = window_.columns;
    const std::int64_t room = design_.patches;
    std::int64_t x = 0;
    for (const std::int64_t end : design_.run_ends()) {
      const std::int64_t inside = taps_inside(columns, x);
      if (design_.has_patches_in_place()) {
        const bool is_inner = inside == columns.taps;
        call_loops(is_inner ? end - x : 1, effort_.rows * real(is_inner ? 1 : end - x));
        if (!is_inner) gather(end - x, end - x, inside);
      } else {
        gather((end - 1) / room - x / room + 1, end - x, inside);
      }
      x = end;
    }
    if (design_.has_patches_in_place()) return;
    call_loops(room, effort_.rows * real(columns.output / room));
    call_loops(columns.output % room, effort_.rows);
  }

  /// In each row, so many calls gather so many pixels, with so many taps `inside` each window row.
  void gather(std::int64_t calls, std::int64_t pixels, std::int64_t inside) {
    const std::int64_t pieces = window_.columns.dilation == 1 ? 1 : inside;
    const std::int64_t bytes =
        window_.input_channels * (window_.columns.dilation == 1 ? inside : 1);
    const std::int64_t copy = bytes <= kVectorBytes ? 6 : 12 + 4 * ((bytes - 1) / kVectorBytes + 1);
    const std::int64_t fill = inside < window_.columns.taps ? 2 * design_.products.blocks() : 0;
    const std::int64_t rows = window_.rows.taps;
    effort_.copying += effort_.rows * real(calls * (60 + pieces * (45 + 13 * rows)) +
                                           pixels * (fill + pieces * rows * copy));
  }

  void call_loops(std::int64_t pixels, double times) {
    if (pixels == 0) return;
    if (design_.method == Design::Method::filter) {
      call_filter(pixels, times);
      return;
    }
    if (design_.slices > 1) {
      const double tiles = times * real((pixels + kTilePixels - 1) / kTilePixels);
      effort_.tiles += tiles;
      effort_.loop_calls += tiles * real(design_.slices) - times;
    }
    const std::int64_t pairs = design_.pairs ? pixels / 2 : 0;
    if (pairs != 0) call_products(*design_.pairs, pairs, times);
    if (pixels != 2 * pairs) call_products(design_.products, pixels - 2 * pairs, times);
  }

  void call_products(const Products& products, std::int64_t passes, double times) {
    const std::int64_t pixels = products.pixels;
    const std::int64_t turns = (products.parts() - products.head_parts()) / products.turn_parts();
    const auto depth_cycles = [&](std::int64_t group) {
      const std::int64_t block = 2 * std::max(pixels * group, pixels + group);
      return products.parts() * products.part_blocks() * block + 2 * products.taps +
             (1 + 2 * pixels) * turns;
    };
    const std::int64_t vectors = pixels == 2 || products.group() > 4 ? 2 : 1;
    const std::int64_t round = 8 + 6 * vectors + (turns + products.taps != 0 ? 6 : 0) +
                               (has_zero_point_ ? 2 * vectors : 0);
    const double all = times * real(passes);
    effort_.loop_calls += times;
    effort_.passes += all;
    effort_.summing += all * real(products.groups() * depth_cycles(products.group()) +
                                  (has_zero_point_ ? design_.slices * (depth_cycles(1) + 6) : 0));
    effort_.rounding += all * real(products.groups() * round);
  }

  void call_filter(std::int64_t pixels, double times) {
    const Filter& filter = design_.filter;
    const std::int64_t spans = pixels / filter.join;
    const std::int64_t rest = pixels % filter.join;
    const double vectors = times * real(spans * filter.vectors(filter.join) + filter.vectors(rest));
    const bool is_bytes = filter.load == Filter::Load::bytes;
    const double tap = is_bytes                                ? (is_unsigned_ ? 11 : 10)
                       : filter.load == Filter::Load::gathered ? 9
                                                               : 8;
    effort_.loop_calls += times;
    effort_.passes += times * real(spans + (rest != 0 ? 1 : 0));
    effort_.summing += vectors * tap * real(filter.taps);
    effort_.rounding += vectors * (is_bytes ? 48 : 30);
  }

  void size_products() {
    const Products& products = design_.products;

    effort_.table_bytes = real(products.groups() * products.group_bytes());
    size_loop(products);
    if (design_.pairs) size_loop(*design_.pairs);
  }

  void size_loop(const Products& products) {
    const std::int64_t pixels = products.pixels;
    const bool has_turns = products.head_parts() < products.parts();
    const std::int64_t blocks =
        (products.head_parts() + (has_turns ? products.turn_parts() : 0)) * products.part_blocks();

    effort_.code_bytes += real((pixels == 2 || products.group() > 4 ? 260 : 190) +
                               4 * blocks * (pixels + products.group() * (1 + pixels)));
  }

  void size_filter() {
    const Filter& filter = design_.filter;
    effort_.table_bytes = real(filter.vectors(filter.join) * filter.lanes() * (filter.taps + 9));
    effort_.code_bytes = real(200 + 36 * filter.taps);
  }

  const Design& design_;
  const Window& window_;
  bool is_unsigned_;
  bool has_zero_point_;
  Effort effort_;
};

}  // namespace

double Effort::cycles() const {
  // Reading the table is free from fast memory. Its price here favours designs that read it less.
  constexpr double kTableByte = 1.0 / 64;
  return summing + rounding + copying + 30 * rows + 10 * window_rows + 20 * aimed_rows +
         100 * loop_calls + (12 + kTableByte * table_bytes) * passes;
}

Effort effort_of(const Design& design, const sdk::Operator& op, bool by_rows) {
  return EffortCounter(design, op).count(by_rows);
}

}  // namespace toolkit::plugins::tuned::helium
