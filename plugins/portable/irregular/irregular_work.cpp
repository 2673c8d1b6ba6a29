// Where the data decide the work, these count what is typical: half of a condition is true, values
// come in no order, and few boxes overlap.
#include <algorithm>
#include <cmath>

#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/kernels/irregular/tkp_bcq.h"
#include "plugins/portable/kernels/irregular/tkp_counts.h"
#include "plugins/portable/kernels/irregular/tkp_decompress.h"
#include "plugins/portable/kernels/irregular/tkp_rescale.h"
#include "plugins/portable/kernels/irregular/tkp_scatter.h"
#include "plugins/portable/kernels/irregular/tkp_search.h"
#include "plugins/portable/kernels/irregular/tkp_suppress.h"
#include "plugins/portable/kernels/tkp_kind.h"

namespace toolkit::plugins::portable {
namespace {

void count_by_kind(std::int32_t kind, double values, costs::Work& work) {
  work.count("floats", kind == TKP_KIND_F32 ? values : 0);
  work.count("integers", kind == TKP_KIND_F32 ? 0 : values);
}

void count_where(const tkp_where_params& p, const Counting& c) {
  count_by_kind(p.kind, p.elements, c.work);
  c.work.count("coordinates", 0.5 * p.elements * p.rank);
}

void count_unique(const tkp_unique_params& p, const Counting& c) {
  count_by_kind(p.kind, p.elements, c.work);
  c.work.count("slots", std::int64_t{1} << p.slot_bits);
}

void count_top_k(const tkp_top_params& p, const Counting& c) {
  const double entries = 1.0 * p.rows * p.k;
  const double replacements = entries * std::log(1.0 * p.row_size / p.k);
  count_by_kind(p.kind, 1.0 * p.rows * p.row_size, c.work);
  c.work.count("entries", entries);
  c.work.count("levels", (entries + replacements) * std::log2(p.k));
}

void count_suppression(const tkp_suppress_params& p, const Counting& c) {
  const double chosen = std::min(p.room, p.boxes);
  c.work.count("boxes", p.boxes);
  c.work.count("levels", chosen * std::log2(p.boxes + 1));
  c.work.count("pairs", chosen * (chosen - 1) / 2);
  c.work.count("decays", p.may_decay * chosen * (chosen - 1) / 2);
}

void count_scatter(const tkp_scatter_params& p, const Counting& c) {
  c.work.count("places", p.count);
  c.work.count("indices", 1.0 * p.count * p.depth);
  if (c.is("tkp_scatter_nd")) {
    c.work.count("zeroed_bytes", c.op.output().size());
    count_by_kind(p.kind, 1.0 * p.count * p.run, c.work);
  } else {
    count_copies(p.elements, static_cast<std::int64_t>(c.op.input(3).size()), c.work);
  }
}

void count_segments(const tkp_segment_params& p, const Counting& c) {
  c.work.count("rows", p.rows);
  c.work.count("zeroed_bytes", c.op.output().size());
  count_by_kind(p.kind, 1.0 * p.rows * p.run, c.work);
}

void count_diagonal(const tkp_diagonal_params& p, const Counting& c) {
  c.work.count("bytes", c.op.output().size());
  count_copies(1.0 * p.matrices * std::min(p.rows, p.columns), p.element_bytes, c.work);
}

void count_sequences(const tkp_sequence_params& p, const Counting& c) {
  count_copies(p.runs, p.run, c.work);
}

void count_range(const tkp_range_params& p, const Counting& c) { c.work.count("values", p.room); }

void count_room(const tkp_room_params& p, const Counting& c) {
  const double values = 1.0 * p.outer * p.room * p.inner;
  c.work.count("runs", p.outer);
  count_copies(values * p.has_count / 2, static_cast<std::int64_t>(c.op.input(1).size()), c.work);
  c.work.count("checks", values * p.has_limit);
}

void count_grid(const tkp_grid_params& p, const Counting& c) { c.work.count("values", p.elements); }

void count_response(const tkp_response_params& p, const Counting& c) {
  const double reach = std::min(p.radius, p.channels - 1);
  c.work.count("values", 1.0 * p.pixels * p.channels);
  c.work.count("squares", p.pixels * (p.channels * (2 * reach + 1) - reach * (reach + 1)));
}

void count_instances(const tkp_instance_params& p, const Counting& c) {
  c.work.count("instances", 1.0 * p.batches * p.channels);
  c.work.count("values", 1.0 * p.batches * p.channels * p.size);
}

void count_bcq(const tkp_bcq_params& p, const Counting& c) {
  const bool is_product = c.is("tkp_bcq_dense");
  const auto outputs = static_cast<double>(c.op.output().elements());
  const auto all_planes = static_cast<double>(c.op.input(is_product ? 1 : 0).elements());
  const double planes = outputs * all_planes / std::max(p.rows, 1);
  c.work.count("rows", is_product || p.axis == 1 ? p.rows : p.count);
  c.work.count("outputs", outputs);
  c.work.count("planes", planes);
  if (is_product) {
    c.work.count("signs", planes * p.columns);
  } else {
    c.work.count("indices", p.axis == 1 ? outputs : 0);
  }
}

void count_decoding(const tkp_decompress_params& p, const Counting& c) {
  for (std::ptrdiff_t i = 0; i < p.outputs; ++i) {
    const std::int32_t* f = p.fields + i * TKP_CODED_FIELDS;
    const double elements = f[TKP_CODED_ELEMENTS];
    const double bytes = elements * f[TKP_CODED_ELEMENT_BYTES];
    const double runs = elements / std::max(f[TKP_CODED_RUN], 1);
    c.work.count("outputs", 1);
    c.work.stream(f[TKP_CODED_CODE_BYTES], 1);
    if (f[TKP_CODED_METHOD] == TKP_CODED_LOOKUP) {
      c.work.count("lookups", elements);
      c.work.count("lookup_bytes", bytes > elements ? bytes : 0);
      c.work.count("lookup_runs", runs);
      c.work.count("index_bytes", f[TKP_CODED_CODE_BYTES]);
    } else if (f[TKP_CODED_METHOD] == TKP_CODED_HUFFMAN) {
      // A code that is longer than the first index takes further ones.
      const double indices = std::max(elements, 8.0 * f[TKP_CODED_CODE_BYTES] / f[TKP_CODED_BITS]);
      c.work.count("symbols", elements);
      c.work.count("indices", indices);
      c.work.count("entry_bytes", indices * f[TKP_CODED_ENTRY_BYTES]);
      c.work.count("code_bytes", f[TKP_CODED_CODE_BYTES]);
    } else {
      c.work.count("flags", elements);
      c.work.count("pruned_bytes", bytes);
      c.work.count("pruned_runs", runs);
      c.work.count("kept", f[TKP_CODED_ENTRIES]);
    }
  }
}

}  // namespace

void count_irregular_work(const Counting& counting) {
  counting.with(count_where);
  counting.with(count_unique);
  counting.with(count_top_k);
  counting.with(count_suppression);
  counting.with(count_scatter);
  counting.with(count_segments);
  counting.with(count_diagonal);
  counting.with(count_sequences);
  counting.with(count_range);
  counting.with(count_room);
  counting.with(count_grid);
  counting.with(count_response);
  counting.with(count_instances);
  counting.with(count_bcq);
  counting.with(count_decoding);
}

}  // namespace toolkit::plugins::portable
