#include "plugins/tuned/dense_softmax.hpp"

#include "plugins/costs/estimate.hpp"
#include "plugins/portable/fused/fused.hpp"

namespace toolkit::plugins::tuned::dense_softmax {

sdk::Answer choose(const sdk::Operator& group, const Setting& setting) {
  // The portable kernel of the group stands in on the host.
  if (group.custom_name() != kName ||
      std::holds_alternative<sdk::Rejection>(portable::fused::choose(group))) {
    return sdk::unsupported("there is no kernel for such a group");
  }
  std::optional<sdk::Kernel> kernel = tuned::choose(group.members()[0], setting);
  std::optional<sdk::Kernel> softmax = tuned::choose(group.members()[1], setting);
  if (!kernel || !softmax || !softmax->buffers.empty() ||
      (softmax->inputs[0].sharing & TK_SHARE_IN_PLACE) == 0) {
    return sdk::unsupported("no tuned kernels take both of its operators");
  }
  kernel->name += "+" + softmax->name;
  if (kernel->rows != TK_ROWS_ACCUMULATE) kernel->rows = TK_ROWS_WHOLE;
  kernel->flags &= softmax->flags & TK_KERNEL_ALIGNED_ACCESS;
  std::erase_if(kernel->inputs, [&](const auto& one) { return one.first >= group.input_count(); });
  sdk::OperandNeeds& output = kernel->outputs[0];
  for (const sdk::OperandNeeds& needs : {softmax->inputs[0], softmax->outputs[0]}) {
    output.alignment = std::max(output.alignment, needs.alignment);
    output.over_read = std::max(output.over_read, needs.over_read);
  }
  return *std::move(kernel);
}

void emit(const sdk::Operator& group, const Setting& setting, const sdk::Values& values,
          const tk_emit_call& call, const sdk::Emitter& out) {
  const std::vector<sdk::Operator> members = group.members();
  const tk_emit_operand absent{sizeof absent, 0, "0", "NULL"};
  std::vector inputs(call.inputs, call.inputs + group.input_count());
  inputs.resize(members[0].input_count(), &absent);
  tk_emit_call part = call;
  part.struct_size = sizeof part;
  part.inputs = inputs.data();
  out.statement("{");
  tuned::emit(members[0], setting, sdk::MemberValues(values, 0).get(), part, out);
  out.statement("}");

  const std::string height = call.end_row != nullptr ? std::to_string(group.input(0).dim(1)) : "";
  out.statement(height.empty() ? "{"
                               : "if (" + std::string(call.end_row) + " == " + height + ") {");
  part.inputs = call.outputs;
  part.first_row = part.end_row = nullptr;
  part.accumulator = "NULL";
  tuned::emit(members[1], setting, sdk::MemberValues(values, 1).get(), part, out);
  out.statement("}");
}

sdk::CostAnswer estimate(const sdk::Operator& group, const Setting& setting,
                         const sdk::Values& values, std::string_view core,
                         const tk_cost_query& query) {
  return costs::estimate_members(
      group, query, [&](std::size_t index, const sdk::Operator& member, const tk_cost_query& part) {
        return tuned::estimate(member, setting, sdk::MemberValues(values, index).get(), core, part);
      });
}

}  // namespace toolkit::plugins::tuned::dense_softmax
