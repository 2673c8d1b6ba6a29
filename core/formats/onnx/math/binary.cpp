#include "core/formats/onnx/math/table.hpp"
#include "core/formats/onnx/nodes/activation.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::math {
namespace {

Values binary(Node& node, OpCode code) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  const bool fuses = code != OpCode::DIV && !can_fold({a, b});
  return {arithmetic(node.builder(), code, a, b, node.result(),
                     fuses ? take_activation(node, a) : kNoActivation)};
}

}  // namespace

Values add(Node& node) { return binary(node, OpCode::ADD); }
Values subtract(Node& node) { return binary(node, OpCode::SUB); }
Values multiply(Node& node) { return binary(node, OpCode::MUL); }
Values divide(Node& node) { return binary(node, OpCode::DIV); }

Values equal(Node& node) {
  const Values operands{node.input(0), node.input(1)};
  check_same_type(operands);
  if (can_fold(operands))
    return {
        fold(node.builder(), operands, {std::equal_to(), std::equal_to()}, ElementType::boolean)};
  return {elementwise(node.builder(), OpCode::EQUAL, operands, {}, Encoding{ElementType::boolean})};
}

Values where(Node& node) {
  Builder& builder = node.builder();
  const Value condition = node.input(0);
  const Value yes = node.input(1);
  const Value no = node.input(2);
  check_same_type({yes, no});
  require_type(condition, {ElementType::boolean});
  if (yes.quantization != no.quantization) throw Refusal("its operands have different scales");
  if (!can_fold({condition, yes, no}))
    return {elementwise(builder, OpCode::SELECT_V2, {condition, yes, no}, {}, yes.encoding())};

  const Extents shape =
      broadcast_together(condition.shape, broadcast_together(yes.shape, no.shape));
  const auto flat = [&](const Value& value) {
    return builder.reshape(expand(builder, value, shape), {product_of(shape)});
  };
  builder.reserve(shape, sizeof(std::int64_t));
  Extents positions = integers_of(flat(condition));
  for (std::int64_t i = 0; i < std::ssize(positions); ++i)
    positions[i] = positions[i] != 0 ? i : std::ssize(positions) + i;
  const Value both = concatenate(builder, {flat(yes), flat(no)}, 0);
  return {builder.reshape(gather(builder, both, 0, positions), shape)};
}

}  // namespace toolkit::onnx::math
