#include <algorithm>

#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/kernels/tkp_move.h"

namespace toolkit::plugins::portable {
namespace {

enum { kBefore, kInside, kAfter, kInStride, kOutStride, kPadFields };

/// It follows tkp_copy_runs.
void count_runs(double loops, double runs, std::int64_t run, costs::Work& work) {
  work.count("loops", loops);
  work.count("single_bytes", run == 1 ? runs : 0);
  work.count("single_words", run == 4 ? runs : 0);
  count_copies(run == 1 || run == 4 ? 0 : runs, run, work);
}

void count_copy(const tkp_copy_params& p, const Counting& c) { c.work.count("bytes", p.bytes); }

void count_strided(const tkp_strided_params& p, const Counting& c) {
  double loops = 1;
  double outer_loops = 0;
  for (std::ptrdiff_t axis = 0; axis + 1 < p.rank; ++axis) {
    outer_loops += loops;
    loops *= p.axes[2 * axis];
  }
  c.work.kernel = "tkp_strided";
  c.work.recursion = p.rank;
  c.work.count("corner_axes", p.corner_rank);
  c.work.count("outer_loops", outer_loops);
  count_runs(loops, loops * p.axes[2 * std::ptrdiff_t{p.rank} - 2], p.run, c.work);
  if (c.is("tkp_update_at")) c.work.count("kept_bytes", p.output_bytes);
}

void count_parts(const tkp_parts_params& p, const Counting& c) {
  const double rows = std::max(p.rows, 1);
  for (int part = 0; part < p.part_count; ++part) {
    if (p.tables != nullptr) {
      c.work.count("recoded_runs", rows * p.repeats);
      c.work.count("recoded_bytes", rows * p.repeats * p.runs[part]);
    } else {
      count_runs(rows, rows * p.repeats, p.runs[part], c.work);
    }
  }
}

void count_pad(const tkp_pad_params& p, const Counting& c) {
  const auto input_bytes = static_cast<double>(c.op.input(0).size());
  const double margin_bytes = static_cast<double>(c.op.output().size()) - input_bytes;
  const bool is_mirror = c.is("tkp_mirror");
  double loops = 1;
  for (std::ptrdiff_t i = 0; i < p.rank; ++i) {
    const std::int32_t* axis = p.axes + i * kPadFields;
    c.work.count("loops", loops);
    if (is_mirror) {
      count_copies(loops * (axis[kBefore] + axis[kAfter]), axis[kOutStride], c.work);
      if (i + 1 == p.rank) count_copies(loops, 1LL * axis[kInside] * axis[kOutStride], c.work);
    } else {
      c.work.count("margins", loops * (std::min(axis[kBefore], 1) + std::min(axis[kAfter], 1)));
    }
    loops *= axis[kInside];
  }
  c.work.recursion = p.rank;
  if (is_mirror) return;
  const bool is_one_byte =
      p.element_bytes == 1 || (p.value != nullptr && std::count(p.value, p.value + p.element_bytes,
                                                                *p.value) == p.element_bytes);
  c.work.count("moved_bytes", input_bytes);
  const std::int32_t* last = p.axes + (std::ptrdiff_t{p.rank} - 1) * kPadFields;
  const bool is_odd =
      (last[kBefore] * last[kOutStride] | last[kInside] * last[kOutStride]) % 4 != 0;
  c.work.count("odd_bytes", is_odd ? input_bytes + margin_bytes : 0);
  c.work.count("set_bytes", is_one_byte ? margin_bytes : 0);
  const double set_elements = is_one_byte ? 0 : margin_bytes / p.element_bytes;
  c.work.count(p.element_bytes == 4 ? "set_words" : "set_elements", set_elements);
}

void count_phases(const tkp_phases_params& p, const Counting& c) {
  const double pixels = 1.0 * p.batches * p.block_h * p.block_w * p.phase_h * p.phase_w;
  c.work.count("pixels", pixels);
  count_copies(pixels, p.pixel_bytes, c.work);
}

void count_gather(const tkp_gather_params& p, const Counting& c) {
  const double tables = 1.0 * p.batches * p.outer;
  c.work.count("tables", tables);
  c.work.count("indices", tables * p.count * p.depth);
  count_copies(tables * p.count, p.run, c.work);
}

void count_one_hot(const tkp_one_hot_params& p, const Counting& c) {
  const double indices = 1.0 * p.outer * p.inner;
  c.work.count("indices", indices);
  count_runs(1, indices * p.depth, p.element_bytes, c.work);
}

void count_common_shape(const tkp_common_shape_params& p, const Counting& c) {
  c.work.count("axes", std::max(p.ranks[0], p.ranks[1]));
}

}  // namespace

void count_copies(double copies, std::int64_t bytes, costs::Work& work) {
  // A copy of an odd size soon starts at an odd address, where memcpy is slower.
  work.count("copies", copies);
  work.count("odd_bytes", bytes % 4 != 0 ? copies * static_cast<double>(bytes) : 0);
  work.count("copied_bytes", copies * static_cast<double>(bytes));
}

void count_move_work(const Counting& counting) {
  counting.with(count_copy);
  counting.with(count_strided);
  counting.with(count_parts);
  counting.with(count_pad);
  counting.with(count_phases);
  counting.with(count_gather);
  counting.with(count_one_hot);
  counting.with(count_common_shape);
}

}  // namespace toolkit::plugins::portable
