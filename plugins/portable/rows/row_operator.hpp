// A row of a local operator's output is the whole output of a smaller operator. So a kernel that
// takes no range of rows can still be a stage: it runs that operator once for each row.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "toolkit/operator.hpp"

namespace toolkit::plugins::portable {

/// Output row y, from the end of the stretch before up to `end`, reads from row
/// first + y / phases x step of `input`.
struct RowStretch {
  std::size_t input = 0;
  std::int64_t row_bytes = 0;
  std::int64_t end = 0;
  std::int64_t first = 0;
  std::int64_t step = 1;
  /// If it is not empty, y reads this row instead. Input 1 has the same list, as int32.
  std::vector<std::int64_t> listed;
};

/// This says where the operands of each row's operator lie.
struct RowWalk {
  /// Each of its inputs has a list. Without stretches, it is the whole operator's same input.
  std::vector<std::vector<RowStretch>> inputs;
  std::size_t whole_inputs = 0;  // The whole operator has so many.
  std::int64_t rows = 0;
  std::int64_t output_row_bytes = 0;
  /// So many output rows read one input row, each `phase_bytes` further in than the one before.
  std::int64_t phases = 1;
  std::int64_t phase_bytes = 0;
};

/// It refers to the whole operator, which must outlive it.
class RowOperator {
 public:
  /// Returns null if the rows of the output cannot be made apart. The operator must be sound.
  static std::unique_ptr<RowOperator> of(const sdk::Operator& op, bool is_elementwise);

  explicit RowOperator(const sdk::Operator& whole);
  RowOperator(const RowOperator&) = delete;
  RowOperator& operator=(const RowOperator&) = delete;

  const sdk::Operator& op() const { return view_; }
  const RowWalk& walk() const { return walk_; }
  /// If so, those rows must not wrap round.
  bool reads_several_rows() const { return reads_several_rows_; }

 private:
  bool narrow();
  bool works_along_inner_axes() const;
  bool take_same_rows(std::size_t count);
  bool broadcast();
  bool slice();
  bool mirror();
  bool regroup();
  bool spread_depth();
  bool stack();
  bool gather();

  /// Input `index` becomes so many of the rows that the stretches name.
  void take_rows(std::size_t index, std::vector<RowStretch> stretches, std::int64_t count = 1);
  RowStretch stretch(std::size_t input, std::int64_t first = 0, std::int64_t step = 1) const;
  /// It becomes a copy of one row's bytes.
  void become_copy();
  const tk_tensor* reshaped(const sdk::Tensor& tensor, std::vector<std::int32_t> shape);
  const tk_tensor* integers(const std::vector<std::int64_t>& values);

  sdk::Operator whole_;
  tk_operator op_;
  sdk::Operator view_{op_};
  std::vector<const tk_tensor*> inputs_;
  const tk_tensor* output_ = nullptr;
  std::deque<tk_tensor> tensors_;
  std::deque<std::vector<std::int32_t>> numbers_;  // These are the tensors' shapes and values.
  RowWalk walk_;
  bool reads_several_rows_ = false;
};

}  // namespace toolkit::plugins::portable
