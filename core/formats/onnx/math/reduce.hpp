// Reduces terms along axes.
#pragma once

#include "core/formats/onnx/math/term.hpp"

namespace toolkit::onnx::math {

/// They are distinct.
using Axes = std::vector<std::size_t>;

/// Returns the axes from `first` to the last.
Axes axes_from(std::size_t first, std::size_t rank);

/// Adds or folds SUM, MEAN, REDUCE_PROD, REDUCE_MAX or REDUCE_MIN. The axes stay, with extent 1.
Value reduce(Builder& builder, OpCode code, const Value& x, const Axes& axes,
             const std::optional<Encoding>& result = {});
Term reduce(OpCode code, const Term& x, const Axes& axes);

/// Returns the position of the first greatest or least element. The axis stays, with extent 1.
Value position_of_extreme(Builder& builder, OpCode code, const Value& x, std::size_t axis,
                          ElementType type);

/// Does SOFTMAX or LOG_SOFTMAX.
Value normalized(Builder& builder, OpCode code, const Value& x, std::size_t axis,
                 const std::optional<Encoding>& result = {});

}  // namespace toolkit::onnx::math
