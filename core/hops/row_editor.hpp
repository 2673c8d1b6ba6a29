// Appends operators that move rows, and remembers the time axis of each tensor.
#pragma once

#include "core/edit/editor.hpp"

namespace toolkit::hops {

class RowEditor : public Editor {
 public:
  /// `axes` grows with the subgraph's tensors.
  RowEditor(Subgraph& subgraph, std::vector<std::int32_t>& axes) : Editor(subgraph), axes_(axes) {}

  std::int32_t axis_of(TensorId id) const { return axes_[id]; }
  std::int32_t rows_of(TensorId id) const { return tensor(id).shape[axes_[id]]; }

  TensorId add_timed(Tensor tensor, std::int32_t axis);
  /// Adds a tensor like that one, with so many rows and `suffix` after its name.
  TensorId add_like(TensorId like, std::int32_t rows, const std::string& suffix);
  /// Returns its first output.
  TensorId append(Operator op);

  /// These return `output`, which they write.
  TensorId copy(TensorId input, TensorId output);
  TensorId slice(TensorId input, std::int32_t first_row, TensorId output);
  TensorId gather(TensorId input, const std::vector<std::int64_t>& rows, TensorId output);
  TensorId join(std::vector<TensorId> inputs, TensorId output);
  /// The state moves on by `shift` rows. It takes the first `taken` rows of `tail` at its end, and
  /// `head`, if there is one, at its start.
  TensorId keep(TensorId head, TensorId tail, std::int32_t shift, std::int32_t taken,
                TensorId state);

 private:
  std::vector<std::int32_t>& axes_;
};

}  // namespace toolkit::hops
