#include "core/search/cascade_design.hpp"

#include <bit>
#include <numeric>

#include "core/base/limits.hpp"

namespace toolkit {
namespace {

constexpr std::int32_t kNoRow = INT32_MAX;

/// Returns false if the fraction grows too fine.
bool set_rate(Pace& pace, std::int64_t rows, std::int64_t ticks) {
  const std::int64_t divisor = std::gcd(rows, ticks);
  pace.rows = rows / divisor;
  pace.ticks = ticks / divisor;
  return std::max(pace.rows, pace.ticks) <= limits::kTiledRows;
}

/// Calls `visit` with the start tick and the rows of each turn in which the pace adds any.
template <class Visit>
void each_turn(const Pace& pace, std::int32_t ticks_per_turn, Visit visit) {
  for (std::int32_t done = 0; done < pace.height;) {
    const std::int64_t tick = (pace.tick_of(done + 1) - 1) / ticks_per_turn * ticks_per_turn;
    const RowRange rows{done, pace.done_at(tick + ticks_per_turn)};
    visit(tick, rows);
    done = rows.end;
  }
}

std::int64_t turns_of(const Pace& pace, std::int32_t ticks_per_turn) {
  return (pace.tick_of(pace.height) + ticks_per_turn - 1) / ticks_per_turn;
}

bool is_slower(const Pace& a, const Pace& b) { return a.rows * b.ticks < b.rows * a.ticks; }

bool has_thin_rows(const Tensor& tensor) {
  return tensor.elements() == std::uint64_t{1} * height_of(tensor) * tensor.shape.back();
}

}  // namespace

RowSource::RowSource(const Workload& workload, OperatorId id, RowAccess rows)
    : op(id),
      access(std::move(rows)),
      height(static_cast<std::int32_t>(access.reads.size())),
      needs_before(height + 1, 0),
      needs_from(height + 1, kNoRow) {
  const Subgraph& subgraph = workload.graph.subgraphs[workload.entry];
  const Operator& source = subgraph.operators[id];
  output = source.outputs[0];
  for (std::int32_t row = 0; row < height; ++row) {
    const RowRange ahead = access.reads[row];
    needs_before[row + 1] = std::max(needs_before[row], ahead.empty() ? 0 : ahead.end);
    const RowRange behind = access.reads[height - 1 - row];
    needs_from[height - 1 - row] =
        std::min(needs_from[height - row], behind.empty() ? kNoRow : behind.first);
  }
  if (access.accumulates) return;
  row_size = row_bytes(subgraph.tensors[output]);
  const RowRate rate = row_rate(subgraph, source);
  rows_read = rate.read;
  rows_written = rate.written;
  is_sequence = has_thin_rows(subgraph.tensors[output]);
}

RowSource::RowSource(const Workload& workload, TensorId streamed_input)
    : output(streamed_input),
      height(height_of(workload.graph[TensorRef{workload.entry, output}])),
      row_size(row_bytes(workload.graph[TensorRef{workload.entry, output}])),
      is_sequence(has_thin_rows(workload.graph[TensorRef{workload.entry, output}])) {}

std::int32_t RowSource::halo() const {
  if (op == kStream) return 0;
  const std::int32_t done = (height + 1) / 2;
  return needs_before[done] - std::min(needs_before[done], needs_from[done]);
}

CascadeDesign::CascadeDesign(std::span<const RowSource* const> sources)
    : sources_(sources), readers_(sources.size()), paces_(sources.size()) {
  for (std::size_t reader = 0; reader < sources.size(); ++reader) {
    paces_[reader].height = sources[reader]->height;
    for (const TensorId input : sources[reader]->access.row_inputs) {
      for (std::size_t writer = reader; writer-- > 0;) {
        if (sources[writer]->output != input) continue;
        readers_[writer].push_back(reader);
        break;
      }
    }
  }
}

std::optional<CascadeDesign> CascadeDesign::make(std::span<const RowSource* const> sources) {
  CascadeDesign design(sources);
  if (!design.find_rates()) return {};
  design.find_starts();
  const auto too_long = [](const Pace& pace) { return pace.tick_of(pace.height) > limits::kTicks; };
  if (std::ranges::any_of(design.paces_, too_long)) return {};
  return design;
}

/// Each stage keeps step with its neighbours, and the fastest makes a row a tick. Where two paths
/// disagree the first counts; that only makes a ring larger.
bool CascadeDesign::find_rates() {
  std::vector<bool> known(sources_.size());
  known[0] = true;
  for (std::size_t count = 1, before = 0; count < sources_.size();) {
    if (std::exchange(before, count) == count) return false;
    for (std::size_t writer = 0; writer < sources_.size(); ++writer) {
      for (const std::size_t reader : readers_[writer]) {
        if (known[writer] == known[reader]) continue;
        const std::int64_t in = sources_[reader]->rows_read;
        const std::int64_t out = sources_[reader]->rows_written;
        Pace& from = paces_[writer];
        Pace& to = paces_[reader];
        if (!(known[writer] ? set_rate(to, from.rows * out, from.ticks * in)
                            : set_rate(from, to.rows * in, to.ticks * out))) {
          return false;
        }
        known[writer] = known[reader] = true;
        ++count;
      }
    }
  }
  const Pace fastest = *std::ranges::max_element(paces_, is_slower);
  return std::ranges::all_of(paces_, [&](Pace& pace) {
    return set_rate(pace, pace.rows * fastest.ticks, pace.ticks * fastest.rows);
  });
}

/// A row of a sequence is one pixel, which is far less work than a call.
std::int32_t CascadeDesign::least_ticks_per_turn() const {
  constexpr std::int64_t kBandBytes = 512;
  constexpr std::int64_t kFewestTurns = 64;
  std::int64_t for_a_row = INT64_MAX;
  std::int64_t for_a_band = INT64_MAX;
  std::int64_t tallest = 0;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const RowSource& source = *sources_[i];
    const Pace& pace = paces_[i];
    if (source.access.accumulates) continue;
    if (!source.is_sequence) for_a_row = std::min(for_a_row, pace.ticks / pace.rows);
    const std::int64_t rows = kBandBytes / static_cast<std::int64_t>(source.row_size);
    for_a_band = std::min(for_a_band, rows * pace.ticks / pace.rows);
    tallest = std::max<std::int64_t>(tallest, pace.height);
  }
  // A power of two suits most strides.
  const auto in_sequences = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::min(for_a_band, tallest / kFewestTurns))));
  const std::int64_t ticks = for_a_row != INT64_MAX ? for_a_row : in_sequences;
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(ticks, 1, limits::kTiledRows / 16));
}

/// The last stages start as early as they can, and all others as late as that allows.
void CascadeDesign::find_starts() {
  lags_.resize(sources_.size());
  for (std::size_t writer = 0; writer < sources_.size(); ++writer) {
    for (const std::size_t reader : readers_[writer]) {
      std::int64_t lag = -paces_[reader].tick_of(paces_[reader].height);
      for (std::int32_t rows = 1; rows <= paces_[reader].height; ++rows) {
        const std::int32_t needed = sources_[reader]->needs_before[rows];
        if (needed == sources_[reader]->needs_before[rows - 1]) continue;
        lag = std::max(lag, paces_[writer].tick_of(needed) - paces_[reader].tick_of(rows));
      }
      lags_[writer].push_back(lag);
    }
  }
  std::vector<std::optional<std::int64_t>> starts(sources_.size());
  for (std::size_t writer = 0; writer < sources_.size(); ++writer) {
    paces_[writer].start = starts[writer].value_or(0);
    for (std::size_t i = 0; i < lags_[writer].size(); ++i) {
      const std::int64_t earliest = paces_[writer].start + lags_[writer][i];
      starts[readers_[writer][i]] =
          std::max(starts[readers_[writer][i]].value_or(earliest), earliest);
    }
  }
  std::int64_t first_tick = INT64_MAX;
  for (std::size_t writer = sources_.size(); writer-- > 0;) {
    for (std::size_t i = 0; i < lags_[writer].size(); ++i) {
      const std::int64_t latest = paces_[readers_[writer][i]].start - lags_[writer][i];
      paces_[writer].start = i == 0 ? latest : std::min(paces_[writer].start, latest);
    }
    first_tick = std::min(first_tick, paces_[writer].tick_of(1));
  }
  for (Pace& pace : paces_) pace.start -= first_tick - 1;
}

std::int32_t CascadeDesign::lowest_needed(std::size_t writer, std::int64_t tick) const {
  std::int32_t lowest = kNoRow;
  for (const std::size_t reader : readers_[writer]) {
    lowest = std::min(lowest, sources_[reader]->needs_from[paces_[reader].done_at(tick)]);
  }
  return lowest;
}

Ring CascadeDesign::ring_for(std::size_t writer, std::int32_t ticks_per_turn) const {
  Ring ring{.tensor = sources_[writer]->output, .slides = sources_[writer]->access.contiguous};
  std::int32_t most_new = 0;
  each_turn(paces_[writer], ticks_per_turn, [&](std::int64_t tick, RowRange rows) {
    const std::int32_t kept = rows.first - std::min(rows.first, lowest_needed(writer, tick));
    most_new = std::max(most_new, rows.end - rows.first);
    ring.rows = std::max(ring.rows, kept + rows.end - rows.first);
    ring.kept_rows = std::max(ring.kept_rows, kept);
    ring.carried = ring.carried || lowest_needed(writer, tick + ticks_per_turn) < rows.end;
  });
  for (const std::size_t reader : readers_[writer]) {
    ring.slides = ring.slides || sources_[reader]->access.contiguous;
  }
  if (ring.slides) ring.rows = ring.kept_rows + most_new;
  if (ring.rows >= paces_[writer].height) {  // It never wraps, so it need not slide.
    ring.rows = paces_[writer].height;
    ring.slides = false;
  }
  return ring;
}

Cascade CascadeDesign::with_turns_of(std::int32_t ticks_per_turn,
                                     const std::vector<bool>& whole) const {
  Cascade cascade{.ticks_per_turn = ticks_per_turn};
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i]->op == RowSource::kStream) {
      cascade.streams.push_back({sources_[i]->output, paces_[i]});
    } else {
      cascade.stages.push_back({sources_[i]->op, paces_[i]});
    }
    if (!whole[i]) cascade.rings.push_back(ring_for(i, ticks_per_turn));
    cascade.turns = std::max(cascade.turns, turns_of(paces_[i], ticks_per_turn));
  }
  return cascade;
}

void CascadeDesign::hasten_short_branches(const std::vector<bool>& whole) {
  std::vector<std::vector<std::size_t>> writers(sources_.size());
  std::vector<std::int64_t> earliest(sources_.size(), INT64_MIN);
  for (std::size_t stage = 0; stage < sources_.size(); ++stage) {
    Pace& pace = paces_[stage];
    const auto ring_bytes = [&](std::size_t writer) {
      return whole[writer] ? 0 : ring_for(writer, 1).rows * sources_[writer]->row_size;
    };
    const auto bytes_around = [&] {
      std::uint64_t bytes = ring_bytes(stage);
      for (const std::size_t writer : writers[stage]) bytes += ring_bytes(writer);
      return bytes;
    };
    // It stays in step with its neighbours, and makes no row before the first tick.
    const std::int64_t slack =
        writers[stage].empty() ? 0 : std::min(pace.start - earliest[stage], pace.tick_of(1) - 1);
    if (const std::int64_t shift = slack / pace.ticks * pace.ticks; shift > 0) {
      const std::uint64_t late = bytes_around();
      pace.start -= shift;
      if (bytes_around() > late) pace.start += shift;
    }
    for (std::size_t i = 0; i < readers_[stage].size(); ++i) {
      const std::size_t reader = readers_[stage][i];
      writers[reader].push_back(stage);
      earliest[reader] = std::max(earliest[reader], pace.start + lags_[stage][i]);
    }
  }
}

CascadeDesign CascadeDesign::aligned_to(std::int32_t ticks_per_turn) const {
  const std::int64_t first = std::ranges::min_element(paces_, is_slower)->tick_of(1);
  CascadeDesign aligned = *this;
  for (Pace& pace : aligned.paces_)
    pace.start += (ticks_per_turn - first % ticks_per_turn) % ticks_per_turn;
  return aligned;
}

/// Such a source makes more bytes in a tick than it reads from rings, or than the pointwise stages
/// before it do. Readers share the bytes of a ring.
std::vector<bool> CascadeDesign::find_widening_sources() const {
  std::vector<bool> widens(sources_.size());
  std::vector<double> read(sources_.size());
  for (std::size_t writer = 0; writer < sources_.size(); ++writer) {
    const Pace& pace = paces_[writer];
    const double made = static_cast<double>(sources_[writer]->row_size * pace.rows) /
                        static_cast<double>(pace.ticks);
    widens[writer] = sources_[writer]->op != RowSource::kStream && read[writer] < made;
    for (const std::size_t reader : readers_[writer]) {
      const bool passes_on = widens[writer] && sources_[reader]->is_pointwise();
      read[reader] +=
          (passes_on ? read[writer] : made) / static_cast<double>(readers_[writer].size());
    }
  }
  return widens;
}

/// At each tick at which a reader runs, as many rows are done as without bursts.
bool CascadeDesign::wait_for_readers(std::size_t writer, std::int32_t ticks_per_turn) {
  const auto period_of = [](const Pace& pace) { return pace.burst * pace.ticks / pace.rows; };
  const Pace& first = paces_[readers_[writer].front()];
  const std::int64_t period = period_of(first);
  const auto runs_with_first = [&](std::size_t reader) {
    const Pace& other = paces_[reader];
    return other.burst % other.rows == 0 && period_of(other) == period &&
           (other.tick_of(1) - first.tick_of(1)) % period == 0 &&
           (other.burst == 1 || sources_[reader]->is_pointwise());
  };
  Pace& pace = paces_[writer];
  if (period * pace.rows <= pace.ticks || period <= ticks_per_turn || period % pace.ticks != 0 ||
      period > limits::kTiledRows || first.tick_of(1) < pace.start ||
      !std::ranges::all_of(readers_[writer], runs_with_first)) {
    return false;
  }
  const std::int64_t due = (first.tick_of(1) - pace.start) * pace.rows / pace.ticks;
  pace.burst = static_cast<std::int32_t>(period * pace.rows / pace.ticks);
  pace.lead = static_cast<std::int32_t>((pace.burst - due % pace.burst) % pace.burst);
  return true;
}

bool CascadeDesign::add_bursts(std::int32_t ticks_per_turn, const std::vector<bool>& whole) {
  const std::vector<bool> widens = find_widening_sources();
  bool added = false;
  for (std::size_t writer = sources_.size(); writer-- > 0;) {
    if (!widens[writer] || whole[writer] || readers_[writer].empty()) continue;
    added = wait_for_readers(writer, ticks_per_turn) || added;
  }
  return added;
}

std::optional<Ring> CascadeDesign::saved_ring(std::size_t writer,
                                              std::int32_t ticks_per_turn) const {
  std::int64_t turns = turns_of(paces_[writer], ticks_per_turn);
  for (const std::size_t reader : readers_[writer])
    turns = std::max(turns, turns_of(paces_[reader], ticks_per_turn));
  Pace longer = paces_[writer];
  longer.height = limits::kTiledRows;
  longer.height = longer.done_at(turns * ticks_per_turn);

  bool is_restored = true;
  for (const std::size_t reader : readers_[writer]) {
    each_turn(paces_[reader], ticks_per_turn, [&](std::int64_t tick, RowRange /*rows*/) {
      is_restored = is_restored && longer.done_at(tick) < longer.done_at(tick + ticks_per_turn);
    });
  }
  Ring ring{.tensor = sources_[writer]->output,
            .slides = true,
            .carried = true,
            .saved_until = longer.height};
  std::int32_t most_new = 0;
  each_turn(longer, ticks_per_turn, [&](std::int64_t tick, RowRange rows) {
    most_new = std::max(most_new, rows.end - rows.first);
    ring.kept_rows =
        std::max(ring.kept_rows, rows.first - std::min(rows.first, lowest_needed(writer, tick)));
  });
  ring.rows = ring.kept_rows + most_new;
  if (!is_restored || ring.kept_rows == 0 || ring.rows >= paces_[writer].height) return {};
  return ring;
}

std::uint64_t CascadeDesign::overlap_distance(std::int32_t ticks_per_turn, std::size_t writer,
                                              TensorId input, std::uint64_t input_row_size) const {
  std::uint64_t distance = 0;
  for (std::size_t reader = 0; reader < sources_.size(); ++reader) {
    if (std::ranges::count(sources_[reader]->access.row_inputs, input) == 0) continue;
    each_turn(paces_[writer], ticks_per_turn, [&](std::int64_t tick, RowRange rows) {
      const std::int32_t done =
          paces_[reader].done_at(reader < writer ? tick + ticks_per_turn : tick);
      const std::int32_t lowest = sources_[reader]->needs_from[done];
      const std::uint64_t end = rows.end * sources_[writer]->row_size;
      if (lowest != kNoRow)
        distance = std::max(distance, end - std::min(end, lowest * input_row_size));
    });
  }
  return distance;
}

}  // namespace toolkit
