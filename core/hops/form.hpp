// This settles which rows one hop computes, and which it keeps. docs/reference/hops.md explains the
// words. A series' *top* and *bottom* are its padded edges, before and after the steady rows.
#pragma once

#include <algorithm>

#include "core/graph/row_range.hpp"
#include "core/hops/time_map.hpp"
#include "core/program/hop.hpp"

namespace toolkit::hops {

inline std::int32_t count_of(RowRange rows) { return std::max(rows.end - rows.first, 0); }
inline bool are_same(RowRange a, RowRange b) { return a.first == b.first && a.end == b.end; }
inline RowRange common(RowRange a, RowRange b) {
  return {std::max(a.first, b.first), std::min(a.end, b.end)};
}

/// The whole model, with what the target's kernels allow for each operator.
struct SlidingModel {
  const Subgraph& subgraph;
  Timing timing;
  std::vector<bool> pads_explicitly;
};

/// This limits what is kept.
struct Keeping {
  OperatorId depth = INT32_MAX;  // Only earlier operators keep rows.
  bool phases = true;
};

/// One smaller operator, or one for each part of a fold.
struct Piece {
  RowRange rows;
  RowRange made;  // Where only SAME padding will do, it makes some wrong rows around those.
  RowRange read;
};

/// Indexes Form::series.
using SeriesId = std::int32_t;
inline constexpr SeriesId kNoSeries = -1;

struct RowUse {
  RowRange rows;
  SeriesId by_top_of = kNoSeries;  // It reads with that series' lead, and otherwise with none.
  bool is_output = false;
};

/// The rows of a tensor along time, or the results for the parts of a fold.
struct Series {
  std::int32_t rows = 1;
  std::uint64_t row_bytes = 0;
  /// No padding touches these. Each equals the row `shift` further on, `phases` runs earlier.
  RowRange steady;
  std::int32_t shift = 0;
  std::int32_t phases = 1;

  std::vector<RowUse> uses;
  bool is_kept = false;  // Otherwise `fresh` has all that is used.
  Piece top;
  Piece fresh;            // It has the newest steady rows, and those after them.
  std::int32_t lead = 0;  // The top is made so many runs before its window is the latest.

  std::int32_t history = 0;  // The state has so many steady rows, in the order of their making.
  RowRange held;             // If it is not empty, the state has these rows of the window.
  std::int32_t delay = 0;    // The tops of so many earlier runs wait in a second state.

  /// Returns how many steady rows were made after this one of the window `ahead` runs on.
  std::int64_t made_after(std::int32_t row, std::int32_t ahead) const {
    const std::int64_t back = steady.end - 1 - row;
    return (back / shift * phases - ahead) * shift + back % shift;
  }
};

/// A fold is cut into a part for the top, one for each hop's steady rows, and one for the bottom.
struct FoldParts {
  std::vector<std::int32_t> bounds;  // Part i has the input's rows from bound i to the next.
  ElementType type = ElementType::int32;
};

/// This is why an operator keeps no rows, although one of its inputs has steady ones.
enum class Stop { none, reads_whole_window, padding, stride, depth };

struct Form {
  Keeping keeping;
  /// There is one for each tensor, and then one for each operator's fold.
  std::vector<Series> series;
  std::vector<FoldParts> folds;  // These two are indexed by operator.
  std::vector<Stop> stops;

  std::uint64_t state_bytes = 0;
  std::uint64_t work = 0;  // It counts multiply-accumulates, and their like in other work.

  SeriesId parts_of(OperatorId op) const {
    return static_cast<SeriesId>(series.size() - folds.size()) + op;
  }
  std::int32_t lead_of(const RowUse& use) const {
    return use.by_top_of == kNoSeries ? 0 : series[use.by_top_of].lead;
  }
};

/// Leaves the states to choose_states.
Form form_of(const SlidingModel& model, const Hop& hop, Keeping keeping);

/// Returns the operator's options for that piece, or nothing if its kernel has no such padding.
std::optional<Operator> padded_for(const SlidingModel& model, OperatorId id, const Piece& piece);

}  // namespace toolkit::hops
