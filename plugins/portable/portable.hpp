// Toolkit's own C99 kernels, for any plugin to plan and run.
#pragma once

#include "plugins/portable/layer.hpp"
#include "plugins/portable/rows/row_operator.hpp"

namespace toolkit::plugins::portable {

sdk::Answer choose(const sdk::Operator& op);

/// It returns whether the operator is hybrid, or has integer weights of another width than usual.
/// Kernels that take the word of `choose` for their operands must leave these out.
bool has_unusual_weights(const sdk::Operator& op);

/// Throws if `choose` does not accept the operator.
std::unique_ptr<Layer> prepare(const sdk::Operator& op, const sdk::Values& values);

/// Returns null unless a range of the operator's rows is made by a whole call for each.
std::unique_ptr<RowOperator> row_operator(const sdk::Operator& op);

}  // namespace toolkit::plugins::portable
