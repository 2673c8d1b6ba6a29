// Makes the smaller operators that give some rows of a larger one.
#pragma once

#include "core/hops/form.hpp"
#include "core/hops/row_editor.hpp"

namespace toolkit::hops {

/// Returns the operator that makes the piece's rows in `output`. `inputs` have the rows that it
/// reads, for each slot with time.
Operator operator_for(RowEditor& editor, const SlidingModel& model, OperatorId id,
                      const Piece& piece, const std::vector<TensorId>& inputs, TensorId output);

/// Returns a tensor for the results of all parts of a fold.
Tensor parts_tensor(const SlidingModel& model, OperatorId id, const FoldParts& parts);

/// These return the operators that reduce one part, and then the results for all parts.
Operator reduce_part(RowEditor& editor, const Fold& fold, TensorId input, TensorId output);
Operator reduce_parts(RowEditor& editor, const SlidingModel& model, OperatorId id, TensorId parts);

}  // namespace toolkit::hops
