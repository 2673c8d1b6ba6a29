// Leaves the conversions between int8 and float32 or uint8, at a model's edges, to the caller.
#include <algorithm>
#include <array>
#include <cstring>

#include "core/passes/passes.hpp"

namespace toolkit {
namespace {

bool only_moves_elements(const Operator& op) {
  return op.kind().access == Access::view || op.code == OpCode::TRANSPOSE;
}

bool is_callers_type(const Tensor& tensor) {
  return (tensor.type == ElementType::float32 || tensor.type == ElementType::uint8) &&
         !tensor.is_variable;
}

bool is_plain_int8(const Tensor& tensor) {
  return tensor.type == ElementType::int8 && tensor.quantization.scales.size() == 1;
}

/// This is one conversion or several alike, and the tensors between them and an edge.
struct Conversion {
  std::vector<OperatorId> operators;
  std::vector<TensorId> outside;
  TensorId inside = kNoTensor;
};

/// ONNX rounds halves to even, so its reader divides by the scale, rounds, and multiplies again
/// before a QUANTIZE.
struct Rounding {
  std::array<OperatorId, 3> operators;
  float scale;
};

std::optional<float> scalar_operand(const Editor& editor, const Operator& op) {
  if (op.inputs.size() != 2 || op.options.integer("fused_activation_function") != 0) return {};
  const Tensor& operand = editor.tensor(op.inputs[1]);
  float number = 0;
  if (operand.type != ElementType::float32 || operand.data.size() != sizeof number ||
      editor.tensor(op.inputs[0]).shape != editor.tensor(op.outputs[0]).shape) {
    return {};
  }
  std::memcpy(&number, operand.data.data(), sizeof number);
  return number;
}

std::optional<Rounding> rounding_from(const Editor& editor, OperatorId divide) {
  const auto reader = [&](OperatorId id, OpCode code) {
    const OperatorId next = id == kNoOperator ? id : editor.only_reader(editor.op(id).outputs[0]);
    return next != kNoOperator && editor.op(next).code == code ? next : kNoOperator;
  };
  if (editor.op(divide).code != OpCode::DIV) return {};
  const OperatorId round = reader(divide, OpCode::ROUND);
  const OperatorId multiply = reader(round, OpCode::MUL);
  const auto scale = scalar_operand(editor, editor.op(divide));
  if (multiply == kNoOperator || !scale || scale != scalar_operand(editor, editor.op(multiply)))
    return {};
  return Rounding{{divide, round, multiply}, *scale};
}

/// Every path from the input must lead to a QUANTIZE, and all must agree on the scale.
std::optional<Conversion> conversion_after(const Editor& editor, TensorId input) {
  Conversion found{.outside = {input}};
  std::vector<float> rounded_to;
  for (std::size_t next = 0; next < found.outside.size(); ++next) {
    const TensorId tensor = found.outside[next];
    if (editor.is_output(tensor) || !is_callers_type(editor.tensor(tensor))) return {};
    for (const OperatorId id : editor.readers(tensor)) {
      const Operator& op = editor.op(id);
      if (only_moves_elements(op) && op.inputs[0] == tensor) {
        found.outside.push_back(op.outputs[0]);
        continue;
      }
      if (const auto rounding = rounding_from(editor, id)) {
        found.operators.insert(found.operators.end(), rounding->operators.begin(),
                               rounding->operators.end());
        found.outside.push_back(editor.op(rounding->operators.back()).outputs[0]);
        rounded_to.push_back(rounding->scale);
        continue;
      }
      if (op.code != OpCode::QUANTIZE) return {};
      const Tensor& made = editor.tensor(op.outputs[0]);
      if (found.inside == kNoTensor) found.inside = op.outputs[0];
      if (!is_plain_int8(made) || made.quantization != editor.tensor(found.inside).quantization)
        return {};
      found.operators.push_back(id);
    }
  }
  if (found.inside == kNoTensor) return {};
  const float scale = editor.tensor(found.inside).quantization.scales[0];
  if (std::ranges::count(rounded_to, scale) != std::ssize(rounded_to)) return {};
  return found;
}

std::optional<Conversion> conversion_before(const Editor& editor, TensorId output) {
  if (!editor.readers(output).empty() || !is_callers_type(editor.tensor(output))) return {};
  Conversion found{.outside = {output}};
  for (OperatorId id = editor.producer(output); id != kNoOperator;) {
    const Operator& op = editor.op(id);
    if (op.code == OpCode::QUANTIZE || op.code == OpCode::DEQUANTIZE) {
      if (!is_plain_int8(editor.tensor(op.inputs[0]))) break;
      found.operators = {id};
      found.inside = op.inputs[0];
      return found;
    }
    if (!only_moves_elements(op) || editor.only_reader(op.inputs[0]) != id) break;
    found.outside.push_back(op.inputs[0]);
    id = editor.producer(op.inputs[0]);
  }
  return {};
}

bool leave_out(Editor& editor, const std::optional<Conversion>& conversion) {
  if (!conversion) return false;
  for (const TensorId id : conversion->outside) {
    editor.tensor(id).type = ElementType::int8;
    editor.tensor(id).quantization = editor.tensor(conversion->inside).quantization;
  }
  for (const OperatorId id : conversion->operators) {
    const Operator op = editor.op(id);
    if (!editor.bypass(id, op.inputs[0]))
      editor.replace(id, editor.make_reshape(op.inputs[0], op.outputs[0]));
  }
  return true;
}

}  // namespace

std::size_t make_edges_int8(Editor& editor, const RewriteSettings& /*settings*/) {
  std::size_t count = 0;
  for (const TensorId input : editor.subgraph().inputs)
    count += leave_out(editor, conversion_after(editor, input)) ? 1 : 0;
  for (const TensorId output : editor.subgraph().outputs)
    count += leave_out(editor, conversion_before(editor, output)) ? 1 : 0;
  return count;
}

}  // namespace toolkit
