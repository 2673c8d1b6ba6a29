#include "core/plan/functions.hpp"

#include <algorithm>
#include <set>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/text.hpp"

namespace toolkit {
namespace {

bool holds_step_of(const Statement& statement, OperatorRef op) {
  if (const Step* step = as_step(statement); step != nullptr && step->op == op) return true;
  return std::ranges::any_of(blocks_in(statement), [&](const Block* block) {
    return std::ranges::any_of(*block,
                               [&](const Statement& inner) { return holds_step_of(inner, op); });
  });
}

/// A loop keeps its earlier stages, and whatever has started is still waited for.
void end_before(OperatorRef op, Block& block) {
  auto end = std::ranges::find_if(block, [&](const Statement& s) { return holds_step_of(s, op); });
  if (auto* loop = end == block.end() ? nullptr : std::get_if<Loop>(&end->is)) {
    end_before(op, loop->body);
    if (!statements_of_kind<Call>(loop->body).empty()) ++end;
  }
  block.erase(end, block.end());
  std::set<std::int32_t> busy;
  for (const Statement& statement : block) {
    std::visit(
        [&]<class Kind>(const Kind& one) {
          if constexpr (std::is_same_v<Kind, Wait>) {
            busy.erase(one.channel);
          } else if constexpr (requires { one.channel; }) {
            if (one.channel) busy.insert(*one.channel);
          }
        },
        statement.is);
  }
  for (const std::int32_t channel : busy) block.push_back({Wait{channel}});
}

}  // namespace

std::optional<FunctionStop> first_function(const Plan& plan) {
  std::size_t entry_step = 0;
  for (std::size_t step = 0; step < plan.timeline.steps.size(); ++step) {
    const OperatorRef op = plan.timeline.steps[step];
    if (op.subgraph == plan.workload.entry) entry_step = step;
    const KernelChoice& kernel = plan.workload.kernel(op);
    if (kernel.calls_function) return FunctionStop{entry_step, kernel.kernel};
  }
  return {};
}

Plan up_to(const FunctionStop& stop, Plan plan) {
  end_before(plan.timeline.steps[stop.step], plan.program.procedures.at(plan.program.entry).body);
  // What still calls a function is a subgraph that no longer runs.
  for (auto& procedure : plan.program.procedures) {
    std::erase_if(procedure.second.body, [&](const Statement& statement) {
      const auto* call = std::get_if<Call>(&statement.is);
      return call != nullptr && plan.workload.kernel(call->op).calls_function;
    });
  }
  return plan;
}

std::string describe(const FunctionStop& stop) {
  return cat("step ", stop.step, ", which calls your function ", stop.function);
}

}  // namespace toolkit
