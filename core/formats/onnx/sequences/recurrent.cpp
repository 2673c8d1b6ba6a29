// Each direction of a layer is a WHILE. UNIDIRECTIONAL_SEQUENCE_LSTM does not suit: it keeps its
// state from run to run, where ONNX starts afresh.
#include <algorithm>

#include "core/formats/onnx/layers/steps.hpp"
#include "core/formats/onnx/sequences/cells.hpp"
#include "core/formats/onnx/sequences/counted_loop.hpp"
#include "core/formats/onnx/sequences/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::sequences {
namespace {

enum RecurrentInput : std::size_t {
  kSteps,
  kInputWeights,
  kStateWeights,
  kBiases,
  kLengths,
  kFirstState,
  kPeepholes = 7
};

struct LayerKind {
  CellStep* step;
  std::int64_t gates;
  std::size_t states;
  proto::Names functions;
  bool keeps_biases_apart = false;
};

/// Holds one direction, with time first.
struct Pass {
  CellStep* step;
  Cell cell;
  Value steps;
  Value lengths;  // It is absent if each batch has all the steps.
  Values states;
  bool is_reversed;

  /// Returns the next states, and then the output. A batch that has ended keeps its states, and
  /// gives zeros.
  Values advance(Builder& builder, const Value& features, const Value& time) const {
    Values next = step(builder, cell, features, states);
    next.push_back(next[0]);
    if (lengths.is_absent()) return next;
    const Value goes_on =
        elementwise(builder, OpCode::LESS, {time, lengths}, {}, Encoding{ElementType::boolean});
    for (std::size_t i = 0; i < next.size(); ++i) {
      next[i] = select(builder, goes_on, next[i], i < states.size() ? states[i] : layers::real(0));
    }
    return next;
  }

  std::array<Value*, 7> fixed_values() {
    return {&steps,           &lengths,         &cell.input_weights, &cell.state_weights,
            &cell.input_bias, &cell.state_bias, &cell.peepholes};
  }
};

/// Returns the last states, and then any sequence of outputs.
Values run_pass(Builder& builder, const std::string& name, Pass pass, bool keeps_outputs) {
  const Extents& input = pass.steps.shape;
  const std::int64_t count = input[0];
  const Extents row{input[1], input[2]};
  if (count == 1) return pass.advance(builder, builder.reshape(pass.steps, row), counter_at(0));

  const std::int64_t width = pass.states[0].elements();
  Values changing = pass.states;
  if (keeps_outputs)
    changing.push_back(builder.add(OpCode::FILL, {int32_list({count, width}), layers::real(0)}, {},
                                   Encoding{ElementType::float32}));
  Values fixed;
  for (const Value* value : pass.fixed_values()) fixed.push_back(*value);
  const auto body = [&](Builder& inner, const Value& turn, const Values& values) {
    const std::size_t states = pass.states.size();
    std::copy_n(values.begin(), states, pass.states.begin());
    for (std::size_t i = changing.size(); Value * value : pass.fixed_values()) *value = values[i++];
    const Value time = pass.is_reversed ? layers::minus(inner, counter_at(count - 1), turn) : turn;
    Values next =
        pass.advance(inner, inner.add(OpCode::GATHER, {pass.steps, time}, {{{"axis", 0}}}), time);
    if (keeps_outputs) {
      const Value corner = inner.add(OpCode::PACK, {time, counter_at(0)}, {{{"values_count", 2}}});
      next.back() = inner.add(OpCode::DYNAMIC_UPDATE_SLICE,
                              {values[states], inner.reshape(next.back(), {1, width}), corner});
    }
    next.resize(changing.size());
    return next;
  };
  return repeat(builder, name, count, changing, fixed, body);
}

class RecurrentLayer {
 public:
  RecurrentLayer(Node& node, LayerKind kind)
      : node_(node),
        builder_(node.builder()),
        kind_(std::move(kind)),
        direction_(node.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        is_batch_first_(node.flag("layout")),
        functions_(gate_functions(node, kind_.functions, directions_)),
        units_(node.integer("hidden_size", 0)) {
    if (node.has("clip")) node.refuse_attribute("clip");
    const Value given = node.input(kSteps);
    require_type(given, {ElementType::float32});
    layers::require_elements(given);
    steps_ = swapped_if_batch_first(given);
    if (steps_.rank() != 3) throw InputError(type_and_shape(given), " must have 3 axes");
    const Value weights = node.input(kStateWeights);
    if (units_ == 0 && weights.rank() == 3) units_ = weights.shape[2];
    if (units_ < 1 || units_ > INT32_MAX) throw InputError("its hidden_size is ", units_);
  }

  Values convert() {
    const bool keeps_outputs = node_.needs_output(0);
    std::vector<Values> passes;
    for (std::int64_t direction = 0; direction < directions_; ++direction) {
      const Pass pass = pass_of(direction);
      const std::string name = cat(builder_.stem(), pass.is_reversed ? "/reverse" : "/forward");
      passes.push_back(run_pass(builder_, name, pass, keeps_outputs));
    }
    const std::int64_t batches = steps_.shape[1];
    Values results(1);
    if (keeps_outputs) {
      const Value y = both_ways(passes, kind_.states, {steps_.shape[0], 1, batches, units_}, 1);
      results[0] = is_batch_first_ ? builder_.transpose(y, {2, 0, 1, 3}) : y;
    }
    for (std::size_t i = 0; i < kind_.states; ++i)
      results.push_back(swapped_if_batch_first(both_ways(passes, i, {1, batches, units_}, 0)));
    return results;
  }

 private:
  Value swapped_if_batch_first(const Value& value) const {
    return is_batch_first_ ? builder_.transpose(value, {1, 0, 2}) : value;
  }

  Value both_ways(const std::vector<Values>& passes, std::size_t index, const Extents& shape,
                  std::size_t axis) const {
    Values parts;
    for (const Values& pass : passes) parts.push_back(builder_.reshape(pass[index], shape));
    return concatenate(builder_, parts, axis);
  }

  /// Returns one direction's part of an input, which has this shape.
  Value part_of(const Value& input, std::int64_t direction, const Extents& shape) const {
    Extents whole = shape;
    whole.insert(whole.begin(), directions_);
    require_type(input, {ElementType::float32});
    if (input.shape != whole)
      throw InputError("it has ", type_and_shape(input), " where [", join(whole, ","), "] is due");
    return builder_.reshape(slice(builder_, input, 0, {direction, 1}), shape);
  }

  Value lengths() {
    Value given = node_.optional_input(kLengths);
    if (given.is_absent()) return given;
    require_type(given, {ElementType::int32});
    Value column = builder_.reshape(given, {steps_.shape[1], 1});
    if (!given.is_constant()) return column;
    const Extents each = integers_of(given);
    if (std::ranges::min(each) < 0 || std::ranges::max(each) > steps_.shape[0])
      throw InputError("its sequence_lens do not suit ", type_and_shape(steps_));
    if (std::ranges::min(each) == 0) throw Refusal("a sequence of no steps is not supported");
    return std::ranges::min(each) == steps_.shape[0] ? Value() : column;
  }

  Cell cell_of(std::int64_t direction) {
    const std::int64_t rows = kind_.gates * units_;
    Cell cell{part_of(node_.input(kInputWeights), direction, {rows, steps_.shape[2]}),
              part_of(node_.input(kStateWeights), direction, {rows, units_})};
    const Value biases = node_.has_input(kBiases)
                             ? part_of(node_.input(kBiases), direction, {2 * rows})
                             : expand(builder_, layers::real(0), {2 * rows});
    cell.input_bias = slice(builder_, biases, 0, {0, rows});
    cell.state_bias = slice(builder_, biases, 0, {rows, rows});
    if (!kind_.keeps_biases_apart)
      cell.input_bias = layers::plus(builder_, cell.input_bias, std::exchange(cell.state_bias, {}));
    if (kind_.states == 2 && node_.has_input(kPeepholes))
      cell.peepholes = part_of(node_.input(kPeepholes), direction, {3 * units_});
    const std::size_t count = kind_.functions.size();
    cell.functions = std::span(functions_).subspan(direction * count, count);
    return cell;
  }

  Pass pass_of(std::int64_t direction) {
    Pass pass{kind_.step, cell_of(direction),
              steps_,     lengths(),
              {},         direction == 1 || direction_ == "reverse"};
    const Extents shape{steps_.shape[1], units_};
    for (std::size_t i = kFirstState; i < kFirstState + kind_.states; ++i) {
      pass.states.push_back(node_.has_input(i)
                                ? part_of(swapped_if_batch_first(node_.input(i)), direction, shape)
                                : expand(builder_, layers::real(0), shape));
    }
    return pass;
  }

  Node& node_;
  Builder& builder_;
  LayerKind kind_;
  std::string_view direction_;
  std::int64_t directions_;
  bool is_batch_first_;
  std::vector<GateFunction> functions_;
  std::int64_t units_;
  Value steps_;
};

}  // namespace

Values rnn(Node& node) { return RecurrentLayer(node, {rnn_step, 1, 1, {"Tanh"}}).convert(); }

Values gru(Node& node) {
  const bool resets_last = node.flag("linear_before_reset");
  return RecurrentLayer(node, {gru_step, 3, 1, {"Sigmoid", "Tanh"}, resets_last}).convert();
}

Values lstm(Node& node) {
  node.expect("input_forget", 0);
  return RecurrentLayer(node, {lstm_step, 4, 2, {"Sigmoid", "Tanh", "Tanh"}}).convert();
}

}  // namespace toolkit::onnx::sequences
