// Works out the paces and rings of one cascade.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/lower/schedule.hpp"
#include "core/search/row_access.hpp"

namespace toolkit {

/// This is an operator or a streamed input, as something that makes rows.
struct RowSource {
  static constexpr OperatorId kStream = -1;

  RowSource(const Workload& workload, OperatorId id, RowAccess rows);
  RowSource(const Workload& workload, TensorId streamed_input);

  /// Returns how many rows of each row input it has read and will read again, half way down.
  std::int32_t halo() const;
  bool is_pointwise() const { return rows_read == rows_written && halo() == 0; }

  OperatorId op = kStream;
  TensorId output = 0;
  RowAccess access;
  std::int32_t height = 0;     // It is that of its pace.
  std::uint64_t row_size = 0;  // It is that of its output.
  bool is_sequence = false;    // A row of its output is one pixel.
  std::int64_t rows_read = 1;  // It moves over so many input rows for `rows_written` of its own.
  std::int64_t rows_written = 1;
  /// For each number of rows done, these have the input rows needed so far, and the lowest that is
  /// still needed.
  std::vector<std::int32_t> needs_before;
  std::vector<std::int32_t> needs_from;
};

class CascadeDesign {
 public:
  /// `sources` has the streams first, then the operators in order. Returns nothing if they are not
  /// all connected by rows.
  static std::optional<CascadeDesign> make(std::span<const RowSource* const> sources);

  /// Turns should last a multiple of this.
  std::int32_t least_ticks_per_turn() const;

  /// `whole` says, for each source, whether its output must exist whole.
  Cascade with_turns_of(std::int32_t ticks_per_turn, const std::vector<bool>& whole) const;

  /// Lets a stage on a short branch run early, where its own rows take less room while they wait
  /// for the long branch than those that it reads.
  void hasten_short_branches(const std::vector<bool>& whole);
  /// Returns the same loop, shifted so that the slowest stage runs at the end of its turns. Rows
  /// that it is to read then seldom wait for a further turn.
  CascadeDesign aligned_to(std::int32_t ticks_per_turn) const;
  /// Lets stages that widen their rows wait until their readers run, so that the narrower rows are
  /// the ones that are carried. Returns whether there are any.
  bool add_bursts(std::int32_t ticks_per_turn, const std::vector<bool>& whole);

  /// Returns the ring of source `writer` with its carried rows in a store. There is none if a
  /// reader runs in turns in which the writer does not.
  std::optional<Ring> saved_ring(std::size_t writer, std::int32_t ticks_per_turn) const;
  /// Returns the sources that read that one's rows, in order.
  const std::vector<std::size_t>& readers_of(std::size_t writer) const { return readers_[writer]; }

  /// Returns how far below the whole input `input` the whole output of source `writer` must start.
  std::uint64_t overlap_distance(std::int32_t ticks_per_turn, std::size_t writer, TensorId input,
                                 std::uint64_t input_row_size) const;

 private:
  explicit CascadeDesign(std::span<const RowSource* const> sources);
  bool find_rates();
  void find_starts();
  Ring ring_for(std::size_t writer, std::int32_t ticks_per_turn) const;

  /// Returns the lowest row of the writer's that is still to be read at that tick.
  std::int32_t lowest_needed(std::size_t writer, std::int64_t tick) const;
  std::vector<bool> find_widening_sources() const;
  bool wait_for_readers(std::size_t writer, std::int32_t ticks_per_turn);

  std::span<const RowSource* const> sources_;
  std::vector<std::vector<std::size_t>> readers_;
  /// For each of those readers: it must start so many ticks after the writer, at least.
  std::vector<std::vector<std::int64_t>> lags_;
  std::vector<Pace> paces_;
};

}  // namespace toolkit
