#include "core/formats/onnx/layers/steps.hpp"

#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/refusal.hpp"

namespace toolkit::onnx::layers {

void require_elements(const Value& value) {
  if (value.elements() == 0) throw Refusal("it is not supported for an empty tensor");
}

Value real(double number) { return scalar(ElementType::float32, number); }

Value along_axis(const std::vector<double>& numbers, std::size_t axis, std::size_t rank) {
  Extents shape(rank, 1);
  shape[axis] = std::ssize(numbers);
  return real_constant(ElementType::float32, shape, numbers);
}

Value plus(Builder& builder, const Value& a, const Value& b) {
  return arithmetic(builder, OpCode::ADD, a, b);
}

Value minus(Builder& builder, const Value& a, const Value& b) {
  return arithmetic(builder, OpCode::SUB, a, b);
}

Value times(Builder& builder, const Value& a, const Value& b) {
  return arithmetic(builder, OpCode::MUL, a, b);
}

Value apply(Builder& builder, const Value& x, const Affine& affine, std::int64_t activation) {
  const auto& [factor, offset] = affine;
  if (offset.is_absent())
    return factor.is_absent() ? x : arithmetic(builder, OpCode::MUL, x, factor, {}, activation);
  return arithmetic(builder, OpCode::ADD, factor.is_absent() ? x : times(builder, x, factor),
                    offset, {}, activation);
}

bool rescales(const Value& value, const std::optional<Encoding>& result) {
  return result && *result != value.encoding();
}

Value rescaled(Builder& builder, const Value& value, const std::optional<Encoding>& result) {
  return rescales(value, result) ? elementwise(builder, OpCode::QUANTIZE, {value}, {}, result)
                                 : value;
}

}  // namespace toolkit::onnx::layers
