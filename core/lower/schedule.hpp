// What the search chooses: an order, and the consecutive operators that run as cascades.
//
// A cascade is one loop. In each turn, every stage in order catches up with its pace. Nothing is
// computed twice: a tensor between two stages waits in a ring of the rows that are still needed.
//
//   turn     0  1  2  3  4  5
//   conv     0  1  2  3  4  5     the rows that it writes, into a ring of 3
//   3x3 / 2        0     1
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/program/pace.hpp"
#include "core/program/tiles.hpp"
#include "core/program/workload.hpp"

namespace toolkit {

struct Stage {
  OperatorId op = 0;
  Pace pace;  // It counts output rows, or input rows if the kernel accumulates.
};

/// The rows of a tensor that never exists whole.
struct Ring {
  TensorId tensor = 0;
  std::int32_t rows = 0;
  /// Rows that are still needed when new ones arrive. With 0 the ring is empty between turns.
  std::int32_t kept_rows = 0;
  /// For kernels that need contiguous rows: it does not wrap round; before each write, the last
  /// `kept_rows` move to its start.
  bool slides = false;
  /// Whether rows wait in it from one turn to the next. If not, other stages use its bytes too.
  bool carried = false;
  /// If not 0, the carried rows wait in a store, and the ring's own bytes are free outside the
  /// stages that use it. It slides, and its rows move in each turn in which its writer would make
  /// rows if it had so many: its readers may go on after it.
  std::int32_t saved_until = 0;

  bool is_saved() const { return saved_until != 0; }
};

/// A model input that the caller supplies by rows, at the start of each turn.
struct Stream {
  TensorId tensor = 0;
  Pace pace;
};

/// A whole output that may lie `distance` or more below a whole input, as in pack::Overlap.
struct CascadeOverlap {
  TensorId output = 0;
  TensorId input = 0;
  std::uint64_t distance = 0;
};

/// A buffer of a loop that is best placed `distance` above another, as in pack::Tie.
struct CascadeTie {
  BufferId buffer;
  BufferId base;
  std::uint64_t distance = 0;
};

struct Cascade {
  std::vector<Stream> streams;
  std::vector<Stage> stages;  // They are consecutive steps of the entry subgraph.
  std::vector<Ring> rings;
  std::optional<CascadeOverlap> overlap;
  std::int32_t ticks_per_turn = 1;  // The fastest stage makes a row in each tick.
  std::int64_t turns = 0;
  std::vector<CascadeTie> ties;

  const Ring* ring_of(TensorId tensor) const {
    const auto found = std::ranges::find(rings, tensor, &Ring::tensor);
    return found == rings.end() ? nullptr : &*found;
  }
};

/// A step takes its first input in tiles, each for so many rows and columns of its output.
struct TileChoice {
  std::int32_t rows = 1;
  std::int32_t columns = 1;
  std::int32_t slots = 1;
  TileOperators operators;
};

/// This says when a step's weights are copied to RAM. Early is beside the statement before it, or
/// for a stage once before its loop.
enum class Fetch { at_call, early };

struct Schedule {
  Order order;
  std::vector<Cascade> cascades;  // They are in the order in which they run.
  /// For an asynchronous kernel, the last of the later operators of its subgraph that run before
  /// its wait. Without an entry, the wait follows the call.
  std::map<OperatorRef, OperatorId> waits;
  /// The subgraphs of a WHILE have buffers of their own for its values, and get copies each turn.
  bool copies_loop_values = false;
  /// These two are for operators of the entry. Stored weights come at each call by default.
  std::map<OperatorId, TileChoice> tiles;
  std::map<OperatorId, Fetch> fetches;
  /// The output of such a stage has so many rows in its head, as lower/splits.hpp describes.
  std::map<OperatorId, std::int32_t> splits;

  /// Returns the most rows that one call of this operator of the entry takes; 0 if it runs whole.
  std::int32_t band_rows(OperatorId op) const {
    for (const Cascade& cascade : cascades) {
      const auto stage = std::ranges::find(cascade.stages, op, &Stage::op);
      if (stage != cascade.stages.end()) return stage->pace.most_rows_in(cascade.ticks_per_turn);
    }
    return 0;
  }
};

/// Returns the rows that an operator's scratch is sized for, as BufferRequest::size_for takes them.
inline std::int32_t scratch_rows(const Workload& workload, const Schedule& schedule,
                                 OperatorRef op) {
  const bool may_vary = op.subgraph == workload.entry && workload.kernel(op).has_scratch_by_band();
  return may_vary ? schedule.band_rows(op.op) : 0;
}

}  // namespace toolkit
