#include "core/formats/onnx/math/table.hpp"
#include "core/formats/onnx/values/held_order.hpp"

namespace toolkit::onnx::math {

Values softmax(Node& node) {
  // Before opset 13, it works on all the axes from `axis` on, as one.
  const bool joins_axes = node.opset() < 13;
  const std::int64_t asked = node.integer("axis", joins_axes ? 1 : -1);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  require_reals(x);
  const std::size_t axis = axis_among(asked, x.rank());
  Extents shape = x.shape;
  if (joins_axes) {
    shape[axis] = product_of(std::span(x.shape).subspan(axis));
    shape.resize(axis + 1);
  }
  const Value rows = builder.reshape(x, shape);
  HeldOrder order(builder, {rows});
  order.put_last(axis);
  const Value y =
      builder.add(OpCode::SOFTMAX, {order.enter(rows)}, {{{"beta", 1.0}}}, node.result());
  return {builder.reshape(order.leave(y), x.shape)};
}

}  // namespace toolkit::onnx::math
