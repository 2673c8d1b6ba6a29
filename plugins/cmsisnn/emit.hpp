// Operators as C that calls CMSIS-NN.
#pragma once

#include "plugins/cmsisnn/library.hpp"
#include "toolkit/emit.hpp"

namespace toolkit::cmsisnn {

/// Writes the call that `choose_native` planned.
void emit_library_call(const sdk::Operator& op, const sdk::Values& values, const tk_emit_call& call,
                       const Build& build, const sdk::Emitter& out);

}  // namespace toolkit::cmsisnn
