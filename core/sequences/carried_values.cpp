// These passes change where a loop's value comes from, and in which type it is carried.
#include <algorithm>
#include <set>
#include <vector>

#include "core/edit/permutation.hpp"
#include "core/sequences/indices.hpp"
#include "core/sequences/loop_passes.hpp"

namespace toolkit {
namespace {

/// Constant folding would undo a FILL of up to half as much.
constexpr std::uint64_t kLeastFilledBytes = 2048;

/// Returns whether quantising gives back every value that was dequantised.
bool survives_round_trip(const Tensor& tensor) {
  const std::vector<float>& scales = tensor.quantization.scales;
  const bool is_narrow = tensor.type == ElementType::int8 || tensor.type == ElementType::uint8 ||
                         tensor.type == ElementType::int16;
  return is_narrow && scales.size() == 1 && scales[0] > 1e-30F && scales[0] < 1e30F;
}

/// Returns the tensor encoded as `like` that `real` is dequantised from, or kNoTensor.
TensorId quantized_source(const Editor& editor, TensorId real, const Tensor& like) {
  const OperatorId writer = editor.producer(real, OpCode::DEQUANTIZE);
  if (writer == kNoOperator) return kNoTensor;
  const TensorId source = editor.op(writer).inputs[0];
  const Tensor& tensor = editor.tensor(source);
  const bool suits = same_encoding(tensor, like) && tensor.shape == like.shape;
  return suits && !tensor.is_variable ? source : kNoTensor;
}

void encode_as(Tensor& tensor, const Tensor& like) {
  tensor.type = like.type;
  tensor.quantization = like.quantization;
}

void quantize_initial(LoopEditor& loop, std::size_t slot, const Tensor& like) {
  Editor& caller = loop.caller;
  const TensorId real = loop.value(slot).initial;
  TensorId quantized = quantized_source(caller, real, like);
  if (quantized == kNoTensor) {
    quantized = caller.add_tensor(encoded_like(like, "/initial", like.shape));
    caller.insert_before(loop.id,
                         {.code = OpCode::QUANTIZE, .inputs = {real}, .outputs = {quantized}});
  }
  loop.set_initial(slot, quantized);
}

void dequantize_result(LoopEditor& loop, std::size_t slot, const Tensor& like) {
  Editor& caller = loop.caller;
  const TensorId real = loop.value(slot).result;
  const TensorId quantized = caller.add_tensor(encoded_like(like, "/result", like.shape));
  loop.set_result(slot, quantized);
  caller.insert_after(loop.id,
                      {.code = OpCode::DEQUANTIZE, .inputs = {quantized}, .outputs = {real}});
  for (const OperatorId reader : std::set(caller.readers(real))) {
    const Operator& op = caller.op(reader);
    if (op.code != OpCode::QUANTIZE || !same_encoding(caller.tensor(op.outputs[0]), like)) continue;
    if (!caller.is_output(op.outputs[0])) caller.bypass(reader, quantized);
  }
  caller.erase_if_unused(real);
}

}  // namespace

bool sink_constant(LoopEditor& loop, std::size_t slot) {
  const LoopValue value = loop.value(slot);
  Tensor constant = loop.caller.tensor(value.initial);
  const bool is_last = loop.dropped_slots.size() + 1 == loop.body.subgraph().inputs.size();
  if (!value.is_invariant() || !constant.is_constant() || loop.caller.is_output(value.result) ||
      is_last) {
    return false;
  }
  constant.origin = {};
  loop.test.redirect(value.tested, loop.test.add_tensor(constant));
  loop.body.redirect(value.before, loop.body.add_tensor(constant));
  loop.caller.redirect(value.result, value.initial);
  loop.dropped_slots.insert(slot);
  return true;
}

bool carry_quantized(LoopEditor& loop, std::size_t slot) {
  Editor& body = loop.body;
  const LoopValue value = loop.value(slot);
  if (body.tensor(value.before).type != ElementType::float32 || loop.test.is_used(value.tested) ||
      body.readers(value.before).size() != 1) {
    return false;
  }
  const OperatorId quantize = *body.readers(value.before).begin();
  if (body.op(quantize).code != OpCode::QUANTIZE) return false;
  const TensorId inner = body.op(quantize).outputs[0];
  const Tensor like = body.tensor(inner);
  if (!survives_round_trip(like) || like.is_variable || body.is_output(inner)) return false;

  // Unless a turn has dequantised it, the result is the initial value, which is not rounded.
  const bool is_rounded = !value.is_invariant() && loop.count.turns.value_or(0) > 0;
  if (loop.caller.is_used(value.result) && !is_rounded) return false;
  if (!value.is_invariant()) {
    const TensorId next = quantized_source(body, value.after, like);
    if (next == kNoTensor || next == inner || !body.readers(value.after).empty() ||
        !body.bypass(body.producer(value.after), next)) {
      return false;
    }
  }
  body.erase(quantize);
  body.redirect(inner, value.before);
  encode_as(body.tensor(value.before), like);
  encode_as(body.tensor(value.after), like);
  encode_as(loop.test.tensor(value.tested), like);
  quantize_initial(loop, slot, like);
  dequantize_result(loop, slot, like);
  return true;
}

bool fill_initial_value(LoopEditor& loop, std::size_t slot) {
  const Tensor constant = loop.caller.tensor(loop.value(slot).initial);
  const bool every_runtime_fills =
      constant.type == ElementType::float32 || constant.type == ElementType::int8;
  if (!constant.is_constant() || !every_runtime_fills || constant.size() < kLeastFilledBytes ||
      constant.quantization.scales.size() > 1) {
    return false;
  }
  const std::size_t element = traits_of(constant.type).block_bytes;
  const auto bytes = constant.data.span().first(constant.size());
  if (!std::ranges::equal(bytes.subspan(element), bytes.first(bytes.size() - element)))
    return false;
  const TensorId filled = loop.caller.add_tensor(encoded_like(constant, "/filled", constant.shape));
  loop.caller.insert_before(loop.id,
                            make_fill(loop.caller, filled, constant.data.slice(0, element)));
  loop.set_initial(slot, filled);
  return true;
}

}  // namespace toolkit
