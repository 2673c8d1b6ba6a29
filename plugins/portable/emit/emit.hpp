// The portable kernels, as emitted C.
#pragma once

#include <functional>

#include "plugins/costs/work.hpp"
#include "plugins/portable/layer.hpp"
#include "toolkit/cost.hpp"
#include "toolkit/emit.hpp"
#include "toolkit/support/struct_layouts.hpp"

namespace toolkit::plugins::portable {

/// Writes the call of the kernel that `choose` gave the operator.
void emit(const sdk::Operator& op, const sdk::Values& values, const tk_emit_call& call,
          const sdk::Emitter& out);

/// Returns the structs that the kernels' files define.
const StructLayouts& struct_layouts();

/// It adds what a fused kernel does beyond the operator's own.
using MoreWork = std::function<void(costs::Work& work)>;

sdk::CostAnswer estimate(const sdk::Operator& op, const sdk::Values& values, std::string_view core,
                         const tk_cost_query& query, const MoreWork& add_work = {});

/// Writes the call of a layer that is already prepared.
void write_layer(const sdk::Operator& op, const Layer& layer, const sdk::Kernel& kernel,
                 const tk_emit_call& call, const sdk::Emitter& out);

/// Ships a file of kernels/, with all that it needs.
void ship(const std::string& file, const sdk::Emitter& out);

/// Declares `call`, the tkp_call of these operands. The kernel must not touch `unread_inputs`.
void declare_call(const sdk::Operator& op, const tk_emit_call& call, std::size_t scratch_count,
                  const std::vector<std::size_t>& unread_inputs, const sdk::Emitter& out);

}  // namespace toolkit::plugins::portable
