// The statements of a loop that work on some rows at a time.
#pragma once

#include <map>

#include "core/verify/definitions.hpp"
#include "core/verify/playback.hpp"

namespace toolkit {

/// One execution of a Loop.
class RowLoop {
 public:
  explicit RowLoop(Playback& playback) : playback_(playback), labels_(playback.labels) {}

  /// Returns whether this is the operator's first band.
  bool play(const Call& call, RowRange rows);
  void play(const Read& read, RowRange rows);
  /// Returns whether these are the output's first rows.
  bool play(const Write& write, RowRange rows);
  void play(const Slide& statement, RowRange rows);
  void play(const Save& statement, RowRange rows);
  void play(const Restore& statement);
  /// Reports what the loop has begun and not finished.
  void finish(const Loop& loop);

 private:
  /// What makes a tensor by rows: a kernel, or the caller.
  struct Maker {
    std::int32_t height = 0;
    std::int32_t done = 0;
    Value sums = kUnwritten;  // This is what its accumulator holds.
  };

  bool can_run_by_rows(const Call& call);
  /// Whether its whole output lies on its whole input, so that it writes nothing.
  bool is_view_in_place(const Call& call) const;
  /// Reports unless `rows` are the next of the maker's.
  bool advance(Maker& maker, RowRange rows, TensorRef made);
  void accumulate(const Call& call, Maker& maker, RowRange rows);
  void read_inputs(const Call& call, RowRange rows);

  /// Calls `visit` with each run of the rows' bytes. Reports if the view cannot hold them.
  template <class Visit>
  void each_run(TensorRef tensor, const View& view, RowRange rows, const Actor& actor, Visit visit);
  void write_rows(TensorRef tensor, const View& view, RowRange rows, const Actor& writer);
  void read_rows(TensorRef tensor, const View& view, RowRange rows, const Actor& reader);

  Playback& playback_;
  Labels& labels_;
  std::map<TensorRef, Maker> makers_;                 // They are keyed by what they make.
  std::map<std::size_t, std::int32_t> rows_written_;  // The caller has so many of each output.
  /// By operator and input: the value that its first band read whole, which all others must too.
  std::map<std::pair<OperatorId, std::size_t>, Value> whole_inputs_;
  std::map<BufferIndex, std::int32_t> tops_;  // Each sliding ring has this row at its start.
};

}  // namespace toolkit
