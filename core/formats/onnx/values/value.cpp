#include "core/formats/onnx/values/value.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/formats/onnx/values/refusal.hpp"

namespace toolkit::onnx {

std::string type_and_shape(const Value& value) {
  return cat(traits_of(value.type).name, "[", join(value.shape, ","), "]");
}

Quantization scales_of_sums(const Value& input, const Value& weights) {
  Quantization sums{weights.quantization.scales};
  for (float& scale : sums.scales) scale *= input.quantization.scales.at(0);
  sums.zero_points.resize(sums.scales.size());
  return sums;
}

bool is_real_type(ElementType type) {
  using enum ElementType;
  return type == float32 || type == float16 || type == bfloat16 || type == float64;
}

bool is_narrow(ElementType type) {
  return type == ElementType::int8 || type == ElementType::uint8 || type == ElementType::int16;
}

bool is_run_time_type(ElementType type) {
  using enum ElementType;
  return type == float32 || type == float16 || type == int8 || type == uint8 || type == int16 ||
         type == int32 || type == int64 || type == boolean;
}

void require_type(const Value& value, std::initializer_list<ElementType> types) {
  if (!value.is_quantized() && std::ranges::count(types, value.type) != 0) return;
  throw Refusal("it is not supported for ", value.is_quantized() ? "quantised " : "",
                traits_of(value.type).name);
}

void require_reals(const Value& value, std::initializer_list<ElementType> other) {
  if (value.type != ElementType::float32 && !value.is_quantized()) require_type(value, other);
}

void check_same_type(const Values& values) {
  for (const Value& value : values) {
    if (value.type == values.front().type) continue;
    throw InputError("its operands ", type_and_shape(values.front()), " and ",
                     type_and_shape(value), " must have one type");
  }
}

}  // namespace toolkit::onnx
