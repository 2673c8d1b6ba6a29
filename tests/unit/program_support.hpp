// Graphs with control flow and variables, and programs that a test changes by hand.
#pragma once

#include <doctest/doctest.h>

#include "tests/unit/plan_support.hpp"

namespace toolkit::test {

/// Builds a subgraph whose values are four floats each.
class FlowBuilder : public Builder {
 public:
  TensorId value_input() { return input({4}, ElementType::float32); }
  TensorId floats(const std::vector<float>& values);
  TensorId variable_tensor();
  /// The output has the shape and type of the first input.
  TensorId apply(OpCode code, const std::vector<TensorId>& inputs);
  TensorId less(TensorId a, TensorId b);

  TensorId handle(const std::string& variable);
  TensorId read(TensorId handle);
  void assign(TensorId handle, TensorId value);

  TensorId branch(TensorId condition, TensorId value, SubgraphId then, SubgraphId otherwise);
  /// Carries a counter from 0 and `value`, and returns the last value.
  TensorId repeat(TensorId value, SubgraphId test, SubgraphId body);
  void call_once(SubgraphId callee);

  Subgraph give(std::vector<TensorId> outputs);
};

/// For FlowBuilder::repeat: it is true for so many turns.
Subgraph counter_test(int turns);

/// t3 = t2 + t1, where t2 = (t0 ? -t1 : |t1|).
Graph branching_graph();
/// It negates t0 three times.
Graph looping_graph();
/// The variable "sum" is first set to ones. Each run gives its value, and adds t0 to it.
Graph summing_graph();

/// An int8 image of 6 rows of 2 bytes, through a pool over 3 rows and two activations.
Graph pooling_graph();
/// All of it in one loop, with the input streamed into a sliding ring.
Schedule pooling_cascade();

/// Branches and loops in one another, with resource variables and a variable tensor.
Graph random_control_flow(unsigned seed);

const Target& mcu_target();

/// Under mcu_target(), with bytes of its own for every buffer. The order is the stored one.
Plan plan_apart(const Graph& graph, const Rules& rules = {},
                const std::optional<Schedule>& schedule = {});

/// Does the same, and gives the subgraphs of loops buffers of their own.
inline Plan plan_with_loop_copies(const Graph& graph) {
  return plan_apart(graph, {}, Schedule{.order = stored_order(graph), .copies_loop_values = true});
}

inline doctest::String fault_of(const Plan& plan) { return first_fault(plan).c_str(); }
inline Block& body_of(Plan& plan, SubgraphId id = 0) { return plan.program.procedures.at(id).body; }

/// Every block at any depth, the setup first.
std::vector<Block*> blocks_of(Program& program);

template <class Kind>
std::vector<Kind*> all_of_kind(Program& program) {
  std::vector<Kind*> found;
  for (Block* block : blocks_of(program)) {
    for (Statement& statement : *block) {
      if (auto* one = std::get_if<Kind>(&statement.is)) found.push_back(one);
    }
  }
  return found;
}

/// Every view that a statement has.
std::vector<View*> views_of(Program& program);
/// Every other place where a statement names a buffer.
std::vector<BufferIndex*> other_uses_of(Program& program);

/// Gives a tensor a second buffer at the arena's end. The buffers after it move up by one index.
BufferIndex add_second_buffer(Plan& plan, TensorRef tensor);

}  // namespace toolkit::test
