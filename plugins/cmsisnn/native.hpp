// The calls of CMSIS-NN that Toolkit plans and emits itself.
#pragma once

#include "plugins/cmsisnn/selection.hpp"

namespace toolkit::cmsisnn {

/// A call that gives the portable kernel's result to the bit, or why there is none.
Selection native_call(const sdk::Operator& op, const Build& build);

sdk::Answer choose_native(const sdk::Operator& op, const Build& build);

/// Whether the library needs this operand of a BATCH_MATMUL with its last two axes swapped.
bool needs_transposing(const sdk::Operator& op, std::size_t input);

/// Whether the layer's kernel sums can be computed ahead of time.
bool has_constant_parameters(const sdk::Operator& op);

/// Whether the portable kernel can end a cascade with the operator, at little cost in time.
bool is_better_by_rows(const sdk::Operator& op, const Build& build);

}  // namespace toolkit::cmsisnn
