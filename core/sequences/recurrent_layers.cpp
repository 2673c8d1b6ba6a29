#include "core/sequences/recurrent_layers.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "core/edit/permutation.hpp"
#include "core/sequences/indices.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kLstmHiddenState = 18;

/// ONE's names for the two matrices suggest the other order, but its kernels take this one.
enum GruInput : std::size_t {
  kGruSteps,
  kGruInputWeights,
  kGruInputBias,
  kGruStateWeights,
  kGruStateBias,
  kGruState,
  kGruInputCount
};

struct GruSizes {
  std::int32_t steps;
  std::int32_t depth;
  std::int32_t units;
  std::int32_t kept;  // The output holds the state after each step, or only after the last.
};

std::optional<GruSizes> sizes_of_gru(const Subgraph& subgraph, const Operator& op) {
  constexpr std::int64_t kTanh = 4;
  const std::int64_t activation = op.options.integer("fused_activation_function");
  if (op.code != OpCode::GRU || op.inputs.size() != kGruInputCount || op.outputs.size() != 1 ||
      op.inputs[kGruSteps] == kNoTensor || op.inputs[kGruState] == kNoTensor ||
      (activation != 0 && activation != kTanh)) {
    return {};
  }
  const Shape& input = subgraph.tensors[op.inputs[kGruSteps]].shape;
  const Shape& state = subgraph.tensors[op.inputs[kGruState]].shape;
  const Tensor& output = subgraph.tensors[op.outputs[0]];
  if (input.size() != 3 || state.size() != 2 || std::min(input[0], input[1]) != 1 ||
      input[2] == 0 || state[1] == 0 || state[1] > INT32_MAX / 3) {
    return {};
  }
  const std::int32_t steps = input[0] * input[1];
  const std::int32_t units = state[1];
  const GruSizes sizes{steps, input[2], units,
                       std::cmp_equal(output.elements(), units) ? 1 : steps};
  const auto is = [&](GruInput index, const Shape& shape) {
    if (op.inputs[index] == kNoTensor) return index == kGruInputBias || index == kGruStateBias;
    const Tensor& tensor = subgraph.tensors[op.inputs[index]];
    return tensor.type == ElementType::float32 && tensor.shape == shape && !tensor.is_variable &&
           (tensor.is_constant() || index == kGruSteps || index == kGruState);
  };
  const bool suits = is(kGruSteps, input) && is(kGruState, {1, units}) &&
                     is(kGruInputWeights, {3 * units, sizes.depth}) &&
                     is(kGruStateWeights, {3 * units, units}) && is(kGruInputBias, {3 * units}) &&
                     is(kGruStateBias, {3 * units}) && output.type == ElementType::float32 &&
                     std::cmp_equal(output.elements(), std::int64_t{sizes.kept} * units);
  return suits ? std::optional(sizes) : std::nullopt;
}

/// Appends operators to a subgraph, with tensors named after a layer.
class LayerWriter {
 public:
  LayerWriter(Subgraph& subgraph, std::string layer)
      : subgraph_(subgraph), layer_(std::move(layer)) {}

  TensorId add(Tensor tensor) {
    tensor.name = cat(layer_, "/", subgraph_.tensors.size());
    tensor.origin = {};
    subgraph_.tensors.push_back(std::move(tensor));
    return static_cast<TensorId>(subgraph_.tensors.size() - 1);
  }

  template <class Number>
  TensorId scalar(Number value) {
    std::vector<std::uint8_t> bytes(sizeof value);
    std::memcpy(bytes.data(), &value, sizeof value);
    return add({.type = std::is_integral_v<Number> ? ElementType::int32 : ElementType::float32,
                .data = Bytes(std::move(bytes))});
  }

  TensorId apply(OpCode code, std::vector<TensorId> inputs, Tensor result, Options options = {}) {
    const TensorId output = add(std::move(result));
    subgraph_.operators.push_back({.code = code,
                                   .inputs = std::move(inputs),
                                   .outputs = {output},
                                   .options = std::move(options)});
    return output;
  }

  std::vector<TensorId> split_in_three(TensorId whole, const Tensor& part) {
    const std::vector<TensorId> parts{add(part), add(part), add(part)};
    subgraph_.operators.push_back({.code = OpCode::SPLIT,
                                   .inputs = {scalar(1), whole},
                                   .outputs = parts,
                                   .options = {{{"num_splits", std::int64_t{3}}}}});
    return parts;
  }

 private:
  Subgraph& subgraph_;
  std::string layer_;
};

/// The loop carries the step's number, the steps, the state, and any sequence of states.
class GruLoop {
 public:
  GruLoop(Editor& caller, OperatorId id, const GruSizes& sizes)
      : caller_(caller),
        id_(id),
        gru_(caller.op(id)),
        sizes_(sizes),
        name_(caller.tensor(gru_.outputs[0]).name),
        values_{{.type = ElementType::int32},
                {.shape = {sizes.steps, sizes.depth}},
                {.shape = {1, sizes.units}}} {
    if (sizes.kept != 1) values_.push_back({.shape = {sizes.kept, sizes.units}});
  }

  Subgraph test() const {
    Subgraph subgraph{.name = name_ + "/test"};
    LayerWriter writer(subgraph, subgraph.name);
    for (const Tensor& value : values_) subgraph.inputs.push_back(writer.add(value));
    subgraph.outputs = {writer.apply(OpCode::LESS,
                                     {subgraph.inputs[0], writer.scalar(sizes_.steps)},
                                     {.type = ElementType::boolean})};
    return subgraph;
  }

  /// The gates are update, reset and candidate, and the reset follows the product, as in Keras.
  Subgraph body() const {
    using enum OpCode;
    Subgraph subgraph{.name = name_ + "/step"};
    LayerWriter writer(subgraph, subgraph.name);
    for (const Tensor& value : values_) subgraph.inputs.push_back(writer.add(value));
    const TensorId step = subgraph.inputs[0];
    const TensorId state = subgraph.inputs[2];
    const auto constant = [&](GruInput index) {
      const TensorId id = gru_.inputs[index];
      return id == kNoTensor ? id : writer.add(caller_.tensor(id));
    };
    const auto gates = [&](TensorId vector, GruInput weights, GruInput bias) {
      return writer.split_in_three(
          writer.apply(FULLY_CONNECTED, {vector, constant(weights), constant(bias)},
                       {.shape = {1, 3 * sizes_.units}}),
          values_[2]);
    };
    const auto each = [&](OpCode code, std::vector<TensorId> inputs) {
      return writer.apply(code, std::move(inputs), values_[2]);
    };
    const TensorId features =
        writer.apply(GATHER, {subgraph.inputs[1], step}, {.shape = {sizes_.depth}});
    const std::vector<TensorId> x = gates(features, kGruInputWeights, kGruInputBias);
    const std::vector<TensorId> h = gates(state, kGruStateWeights, kGruStateBias);
    const TensorId update = each(LOGISTIC, {each(ADD, {x[0], h[0]})});
    const TensorId reset = each(LOGISTIC, {each(ADD, {x[1], h[1]})});
    const TensorId candidate = each(TANH, {each(ADD, {each(MUL, {reset, h[2]}), x[2]})});
    const TensorId added = each(MUL, {each(SUB, {writer.scalar(1.0F), update}), candidate});
    const TensorId next = each(ADD, {each(MUL, {update, state}), added});
    subgraph.outputs = {writer.apply(ADD, {step, writer.scalar(1)}, values_[0]), subgraph.inputs[1],
                        next};
    if (sizes_.kept == 1) return subgraph;
    const TensorId corner =
        writer.apply(PACK, {step, writer.scalar(0)}, {.type = ElementType::int32, .shape = {2}},
                     {{{"values_count", std::int64_t{2}}}});
    subgraph.outputs.push_back(
        writer.apply(DYNAMIC_UPDATE_SLICE, {subgraph.inputs[3], next, corner}, values_[3]));
    return subgraph;
  }

  /// The body follows the test.
  void replace_gru(SubgraphId test) {
    const auto add = [&](Tensor tensor, const char* role) {
      tensor.name = name_ + role;
      return caller_.add_tensor(std::move(tensor));
    };
    Tensor first_step = values_[0];
    first_step.data = Bytes(std::vector<std::uint8_t>(first_step.size()));
    Operator loop{
        .code = OpCode::WHILE,
        .inputs = {add(first_step, "/first"), add(values_[1], "/steps"), gru_.inputs[kGruState]},
        .origin = gru_.origin};
    caller_.insert_before(id_, caller_.make_reshape(gru_.inputs[kGruSteps], loop.inputs[1]));
    if (sizes_.kept != 1) {
      loop.inputs.push_back(add(values_[3], "/states"));
      caller_.insert_before(id_, make_fill(caller_, loop.inputs[3], first_step.data));
    }
    for (const Tensor& value : values_) loop.outputs.push_back(add(value, "/carried"));
    loop.options.set("cond_subgraph_index", std::int64_t{test});
    loop.options.set("body_subgraph_index", std::int64_t{test} + 1);
    caller_.insert_before(id_, loop);
    caller_.replace(id_, caller_.make_reshape(loop.outputs.back(), gru_.outputs[0]));
  }

 private:
  Editor& caller_;
  OperatorId id_;
  Operator gru_;
  GruSizes sizes_;
  std::string name_;
  std::vector<Tensor> values_;
};

bool has_operator(const Subgraph& subgraph, OpCode code) {
  return std::ranges::count(subgraph.operators, code, &Operator::code) != 0;
}

}  // namespace

std::size_t align_lstm_states(Graph& graph) {
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    if (!has_operator(subgraph, OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM)) continue;
    Editor editor(subgraph);
    for (const Operator& op : subgraph.operators) {
      if (op.code != OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM || op.inputs.size() <= kLstmHiddenState)
        continue;
      const TensorId id = op.inputs[kLstmHiddenState];
      if (id == kNoTensor || editor.readers(id).size() != 1 || editor.is_output(id) ||
          editor.is_input(id)) {
        continue;
      }
      Tensor& state = editor.tensor(id);
      const Tensor& output = editor.tensor(op.outputs[0]);
      if (!state.is_variable || !state.data.empty() || state.type == ElementType::float32 ||
          state.type != output.type || output.quantization.scales.size() != 1 ||
          same_encoding(state, output)) {
        continue;
      }
      state.quantization = output.quantization;
      ++count;
    }
  }
  return count;
}

std::size_t expand_grus(
    Graph& graph, const std::function<std::string(const Subgraph&, const Operator&)>& runner) {
  std::vector<Subgraph> added;
  for (Subgraph& subgraph : graph.subgraphs) {
    if (!has_operator(subgraph, OpCode::GRU)) continue;
    Editor editor(subgraph);
    for (const OperatorId id : editor.operators()) {
      const std::optional<GruSizes> sizes = sizes_of_gru(subgraph, editor.op(id));
      if (!sizes || !runner(subgraph, editor.op(id)).empty()) continue;
      GruLoop loop(editor, id, *sizes);
      loop.replace_gru(static_cast<SubgraphId>(graph.subgraphs.size() + added.size()));
      added.push_back(loop.test());
      added.push_back(loop.body());
    }
  }
  if (added.empty()) return 0;
  graph.subgraphs.insert(graph.subgraphs.end(), added.begin(), added.end());
  remove_unused_tensors(graph);
  return added.size() / 2;
}

}  // namespace toolkit
