// A branch on a constant leaves only one side, and loops are laid out turn by turn.
#include <algorithm>

#include "core/formats/onnx/movement/indices.hpp"
#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {
namespace {

void check_turns(std::int64_t count) {
  constexpr std::int64_t kMostTurns = 10'000;
  if (count > kMostTurns)
    throw Refusal("it has more turns than the limit of ", grouped(kMostTurns));
}

std::int64_t only_integer(const Builder& builder, const Value& constant) {
  return integers_of(builder.reshape(constant, {}))[0];
}

void check_is_present(const Values& results) {
  if (std::ranges::any_of(results, &Value::is_absent))
    throw InputError("its subgraph gives an input that is left out");
}

/// A sequence is a list of one builder's values.
void check_can_cross_a_branch(const Value& value) {
  if (value.is_sequence())
    throw Refusal("its condition is computed, and it takes or gives a sequence");
}

struct Side {
  SubgraphId id;
  Values results;  // Only their types and shapes hold outside the subgraph.
};

Side side_of_branch(const Node& node, const proto::Graph& body, const Bindings& passed) {
  Builder builder(node.builder().construction(), body.name);
  Bindings bindings;
  for (const auto& [name, value] : passed)
    bindings.emplace_back(name, builder.add_input(name, {value.type}, value.shape));
  Values results = node.convert_graph(builder, body, bindings);
  check_is_present(results);
  std::ranges::for_each(results, check_can_cross_a_branch);
  for (std::size_t i = 0; i < results.size(); ++i)
    builder.add_output(body.outputs[i].name, results[i]);
  return {builder.finish(), std::move(results)};
}

/// Converts one turn of a loop.
Values turn_of(const Node& node, const proto::Graph& body, const Values& inputs) {
  if (inputs.size() != body.inputs.size()) {
    throw InputError("it passes ", counted(inputs.size(), "value"), " to a body that takes ",
                     body.inputs.size());
  }
  Bindings bindings;
  for (const Value& input : inputs) bindings.emplace_back(body.inputs[bindings.size()].name, input);
  Values results = node.convert_graph(node.builder(), body, bindings);
  check_is_present(results);
  return results;
}

Value stacked_turns(Builder& builder, Values turns, std::int64_t axis) {
  if (turns.empty()) throw Refusal("it has no turn, so the shapes of its results are unknown");
  if (std::ranges::any_of(turns, &Value::is_sequence))
    throw InputError("each turn gives a sequence, where a tensor belongs");
  return stacked(builder, std::move(turns), axis);
}

/// Returns an attribute of Scan that has a number for each of `count` tensors.
Extents for_each_scanned(Node& node, std::string_view name, std::size_t count) {
  Extents numbers = node.integers(name).value_or(Extents(count));
  if (numbers.size() != count) throw InputError("its ", name, " must have ", count, " items");
  return numbers;
}

}  // namespace

Values branch(Node& node) {
  const proto::Graph& yes = node.graph("then_branch");
  const proto::Graph& no = node.graph("else_branch");
  Builder& builder = node.builder();
  const Value condition = builder.reshape(node.input(0), {1});
  // Exporters write such a node for a test of a shape.
  if (condition.is_constant())
    return node.convert_graph(builder, only_integer(builder, condition) != 0 ? yes : no, {});

  require_type(condition, {ElementType::boolean});
  Bindings passed = node.captures();
  for (const auto& [name, value] : passed) check_can_cross_a_branch(value);
  std::erase_if(passed, [](const auto& binding) { return !binding.second.is_computed(); });
  const Side first = side_of_branch(node, yes, passed);
  const Side second = side_of_branch(node, no, passed);
  if (!std::ranges::equal(first.results, second.results, {}, type_and_shape, type_and_shape))
    throw Refusal("its condition is computed, and its branches give different shapes or types");
  Values inputs{condition};
  for (const auto& [name, value] : passed) inputs.push_back(value);
  std::vector<Encoding> encodings;
  OutputShapes shapes;
  for (const Value& result : first.results) {
    encodings.push_back({result.type});
    shapes.push_back(result.shape);
  }
  return builder.add_with_results(
      OpCode::IF, inputs, {{{"then_subgraph_index", first.id}, {"else_subgraph_index", second.id}}},
      encodings, shapes);
}

Values loop(Node& node) {
  const proto::Graph& body = node.graph("body");
  Builder& builder = node.builder();
  const bool has_condition = node.has_input(1);
  if (!has_condition && !node.has_input(0)) throw Refusal("it never ends");
  const std::int64_t most =
      node.has_input(0) ? only_integer(builder, node.constant_input(0)) : INT64_MAX;
  // The body takes the number of the turn, and gives back all the rest.
  Values state{has_condition ? node.input(1) : scalar(ElementType::boolean, 1)};
  for (std::size_t i = 2; i < node.input_count(); ++i) state.push_back(node.tensor_or_sequence(i));
  if (body.outputs.size() < state.size()) throw InputError("its body has too few outputs");
  std::vector<Values> scanned(body.outputs.size() - state.size());
  for (std::int64_t turn = 0; turn < most; ++turn) {
    if (!state[0].is_constant())
      throw Refusal("its condition is computed, so the number of its turns is not fixed");
    if (only_integer(builder, state[0]) == 0) {
      if (has_condition) break;
      throw Refusal("its body ends it, but it has no condition as an input");
    }
    check_turns(turn + 1);
    Values inputs = state;
    inputs.insert(inputs.begin(), integer_constant(ElementType::int64, {}, {turn}));
    const Values results = turn_of(node, body, inputs);
    std::copy_n(results.begin(), state.size(), state.begin());
    for (std::size_t i = 0; i < scanned.size(); ++i)
      scanned[i].push_back(results[state.size() + i]);
  }
  state.erase(state.begin());
  for (Values& turns : scanned) state.push_back(stacked_turns(builder, std::move(turns), 0));
  return state;
}

Values scan(Node& node) {
  const proto::Graph& body = node.graph("body");
  const std::int64_t count = node.integer("num_scan_inputs");
  if (node.opset() < 9) throw CertainRefusal("it is supported from opset 9 on");
  Builder& builder = node.builder();
  Values state = node.inputs();
  if (count < 1 || count > std::ssize(state) ||
      std::ssize(body.outputs) < std::ssize(state) - count)
    throw InputError("num_scan_inputs does not suit its inputs and its body");
  const Values sequences(state.end() - count, state.end());
  state.erase(state.end() - count, state.end());
  std::vector<Values> scanned(body.outputs.size() - state.size());
  const Extents input_axes = for_each_scanned(node, "scan_input_axes", sequences.size());
  const Extents reads_back = for_each_scanned(node, "scan_input_directions", sequences.size());
  const Extents output_axes = for_each_scanned(node, "scan_output_axes", scanned.size());
  const Extents writes_back = for_each_scanned(node, "scan_output_directions", scanned.size());

  const auto axis_of = [&](std::size_t i) {
    return axis_among(input_axes[i], sequences[i].rank());
  };
  const std::int64_t steps = sequences[0].shape[axis_of(0)];
  check_turns(steps);
  for (std::int64_t step = 0; step < steps; ++step) {
    Values inputs = state;
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      if (sequences[i].shape[axis_of(i)] != steps)
        throw InputError("its sequences differ in length");
      const std::int64_t place = reads_back[i] != 0 ? steps - 1 - step : step;
      inputs.push_back(taken_at(builder, sequences[i], axis_of(i), place));
    }
    const Values results = turn_of(node, body, inputs);
    std::copy_n(results.begin(), state.size(), state.begin());
    for (std::size_t i = 0; i < scanned.size(); ++i)
      scanned[i].push_back(results[state.size() + i]);
  }
  for (std::size_t i = 0; i < scanned.size(); ++i) {
    if (writes_back[i] != 0) std::ranges::reverse(scanned[i]);
    state.push_back(stacked_turns(builder, std::move(scanned[i]), output_axes[i]));
  }
  return state;
}

}  // namespace toolkit::onnx::movement
