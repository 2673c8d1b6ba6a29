// Toolkit's own int8 kernels for DSP and Helium, which are asked before the library.
#pragma once

#include <optional>

#include "plugins/cmsisnn/library.hpp"
#include "toolkit/emit.hpp"

namespace toolkit::cmsisnn {

/// Nothing for an operator that is left to the library. The kernel shares memory and takes rows
/// as the portable one does, which stands in for it on the host.
std::optional<sdk::Kernel> choose_tuned(const sdk::Operator& op, Core core);

/// For an operator that `choose_tuned` accepts.
void emit_tuned(const sdk::Operator& op, Core core, const sdk::Values& values,
                const tk_emit_call& call, const sdk::Emitter& out);

}  // namespace toolkit::cmsisnn
