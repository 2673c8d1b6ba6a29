#include "core/sequences/loop_count.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/graph/control_flow.hpp"

namespace toolkit {
namespace {

/// Finds the operators of two inputs that write a subgraph's tensors.
class BinaryWriters {
 public:
  explicit BinaryWriters(const Subgraph& subgraph)
      : subgraph_(subgraph), producers_(producers(subgraph)) {}

  const Operator* of(TensorId tensor) const {
    if (tensor == kNoTensor || producers_[tensor] < 0) return nullptr;
    const Operator& op = subgraph_.operators[producers_[tensor]];
    const bool is_plain = op.options.integer("fused_activation_function") == 0;
    return is_plain && op.inputs.size() == 2 && op.outputs.size() == 1 ? &op : nullptr;
  }

 private:
  const Subgraph& subgraph_;
  std::vector<OperatorId> producers_;
};

std::optional<std::int64_t> constant_count(const Subgraph& subgraph, TensorId id) {
  std::int32_t value = 0;
  if (id == kNoTensor) return {};
  const Tensor& tensor = subgraph.tensors[id];
  if (tensor.type != ElementType::int32 || !tensor.is_constant() ||
      tensor.data.size() != sizeof value) {
    return {};
  }
  std::memcpy(&value, tensor.data.data(), sizeof value);
  return value;
}

class CountedLoop {
 public:
  CountedLoop(const Graph& graph, const Subgraph& caller, const Operator& loop)
      : caller_(caller),
        loop_(loop),
        test_(graph.subgraphs[loop_.callees()[0]]),
        body_(graph.subgraphs[loop_.callees()[1]]),
        in_test_(test_),
        in_body_(body_),
        slots_(std::min({test_.inputs.size(), loop_.inputs.size(), body_.inputs.size(),
                         body_.outputs.size()})) {}

  LoopCount count() const {
    LoopCount count;
    if (!test_.outputs.empty()) count.turns = turns_while(test_.outputs[0], 2);
    for (std::size_t slot = 0; slot < slots_; ++slot) {
      const auto first = constant_count(caller_, loop_.inputs[slot]);
      const auto stride = stride_of(slot);
      if (first && stride) count.counters[body_.inputs[slot]] = {*first, *stride};
    }
    return count;
  }

 private:
  std::optional<std::int64_t> turns_while(TensorId condition, int depth) const {
    const Operator* op = in_test_.of(condition);
    if (op == nullptr) return {};
    if (op->code == OpCode::LOGICAL_AND && depth > 0) {
      const auto left = turns_while(op->inputs[0], depth - 1);
      const auto right = turns_while(op->inputs[1], depth - 1);
      return left && right ? std::min(left, right) : std::nullopt;
    }
    const std::optional<std::size_t> counter = slot_of(op->inputs[0]);
    if (op->code != OpCode::LESS || !counter) return {};
    const auto first = constant_count(caller_, loop_.inputs[*counter]);
    const auto stride = stride_of(*counter);
    const auto end = invariant(op->inputs[1]);
    if (!first || !end || stride.value_or(0) <= 0) return {};
    return std::max<std::int64_t>((*end - *first + *stride - 1) / *stride, 0);
  }

  /// Returns the place among the loop's values of a tensor of its test.
  std::optional<std::size_t> slot_of(TensorId tensor) const {
    const std::size_t slot = std::ranges::find(test_.inputs, tensor) - test_.inputs.begin();
    return slot < slots_ ? std::optional(slot) : std::nullopt;
  }

  std::optional<std::int64_t> stride_of(std::size_t slot) const {
    const Operator* add = in_body_.of(body_.outputs[slot]);
    if (add == nullptr || add->code != OpCode::ADD) return {};
    if (add->inputs[0] == body_.inputs[slot]) return constant_count(body_, add->inputs[1]);
    if (add->inputs[1] == body_.inputs[slot]) return constant_count(body_, add->inputs[0]);
    return {};
  }

  std::optional<std::int64_t> invariant(TensorId tensor) const {
    const std::optional<std::size_t> slot = slot_of(tensor);
    if (!slot) return constant_count(test_, tensor);
    if (body_.outputs[*slot] != body_.inputs[*slot]) return {};
    return constant_count(caller_, loop_.inputs[*slot]);
  }

  const Subgraph& caller_;
  const Operator& loop_;
  const Subgraph& test_;
  const Subgraph& body_;
  BinaryWriters in_test_;
  BinaryWriters in_body_;
  std::size_t slots_;
};

}  // namespace

std::optional<std::int64_t> LoopCount::last_of(TensorId counter) const {
  const auto found = counters.find(counter);
  if (found == counters.end() || turns.value_or(0) == 0) return {};
  return found->second.first + (*turns - 1) * found->second.stride;
}

LoopCount count_loop(const Graph& graph, const Subgraph& caller, const Operator& loop) {
  return CountedLoop(graph, caller, loop).count();
}

std::map<SubgraphId, LoopCount> counts_of_bodies(const Graph& graph) {
  std::map<SubgraphId, LoopCount> counts;
  const std::vector<std::size_t> calls = count_calls(graph);
  for (const Subgraph& caller : graph.subgraphs) {
    for (const Operator& op : caller.operators) {
      if (op.code != OpCode::WHILE || calls[op.callees()[1]] != 1) continue;
      counts[op.callees()[1]] = count_loop(graph, caller, op);
    }
  }
  return counts;
}

std::optional<std::uint64_t> loop_turns(const Graph& graph, OperatorRef loop) {
  if (graph[loop].code != OpCode::WHILE) return {};
  return count_loop(graph, graph.subgraphs[loop.subgraph], graph[loop]).turns;
}

}  // namespace toolkit
