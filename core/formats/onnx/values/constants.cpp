#include "core/formats/onnx/values/constants.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/base/error.hpp"
#include "core/formats/onnx/proto/bounds.hpp"
#include "core/formats/onnx/proto/data_types.hpp"
#include "core/formats/onnx/values/refusal.hpp"

namespace toolkit::onnx {
namespace {

/// ONNX leaves a real that no integer holds undefined, and here C++ would too.
template <class To, class From>
To converted(From number) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    if (std::isnan(number)) return 0;
    if (std::abs(number) >= 0x1p63) return static_cast<To>(number < 0 ? INT64_MIN : INT64_MAX);
    return static_cast<To>(static_cast<std::int64_t>(number));
  } else {
    return static_cast<To>(number);
  }
}

double real_of_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & 0x8000) != 0 ? -size : size;
}

/// Calls `use` with a zero of the C++ type that holds an element.
template <class Use>
auto with_element(ElementType type, Use use) {
  switch (type) {
    case ElementType::float32:
      return use(float{});
    case ElementType::float64:
      return use(double{});
    case ElementType::int8:
      return use(std::int8_t{});
    case ElementType::uint8:
      return use(std::uint8_t{});
    case ElementType::int16:
      return use(std::int16_t{});
    case ElementType::uint16:
      return use(std::uint16_t{});
    case ElementType::int32:
      return use(std::int32_t{});
    case ElementType::uint32:
      return use(std::uint32_t{});
    case ElementType::int64:
      return use(std::int64_t{});
    case ElementType::uint64:
      return use(std::uint64_t{});
    default:
      throw Refusal("it is not supported for ", traits_of(type).name);
  }
}

template <class Number>
std::vector<Number> numbers_of(const Value& constant) {
  if (!constant.is_constant()) throw Refusal("it needs a constant where a value is computed");
  std::vector<Number> numbers(constant.elements());
  const std::uint8_t* data = constant.data->data();
  const auto fill = [&]<class Stored>(Stored stored, auto decode) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&stored, data + i * sizeof stored, sizeof stored);
      numbers[i] = converted<Number>(decode(stored));
    }
  };
  if (constant.type == ElementType::int4 || constant.type == ElementType::uint4) {
    const int sign = constant.type == ElementType::int4 ? 8 : 0;
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = static_cast<Number>(((data[i / 2] >> (i % 2 * 4) & 15) ^ sign) - sign);
  } else if (constant.type == ElementType::float16) {
    fill(std::uint16_t{}, real_of_half);
  } else if (constant.type == ElementType::bfloat16) {
    fill(std::uint16_t{}, [](std::uint32_t high) { return std::bit_cast<float>(high << 16); });
  } else if (constant.type == ElementType::boolean) {
    fill(std::uint8_t{}, [](std::uint8_t byte) { return byte != 0; });
  } else {
    with_element(constant.type, [&](auto zero) { fill(zero, std::identity()); });
  }
  return numbers;
}

template <class Number>
Value constant_from(ElementType type, Extents shape, const std::vector<Number>& numbers) {
  check_shape(shape);
  if (product_of(shape) != std::ssize(numbers))
    throw InputError(counted(numbers.size(), "value"), " do not fill [", join(shape, ","), "]");
  const auto store = [&]<class Stored>(Stored stored) {
    std::vector<std::uint8_t> bytes(numbers.size() * sizeof stored);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      stored = converted<Stored>(numbers[i]);
      std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
    }
    return Bytes(std::move(bytes));
  };
  return {.type = type,
          .shape = std::move(shape),
          .data = type == ElementType::boolean ? store(false) : with_element(type, store)};
}

}  // namespace

ElementType supported_type(std::int64_t data_type) {
  if (const auto type = element_type_of(data_type)) return *type;
  throw Refusal("the type ", data_type_name(data_type), " is not supported");
}

std::size_t element_bytes(ElementType type) {
  const ElementTraits traits = traits_of(type);
  if (traits.block_elements != 1) throw Refusal("it is not supported for ", traits.name);
  return traits.block_bytes;
}

Value constant_of(const proto::Tensor& tensor) {
  return {.type = supported_type(tensor.data_type),
          .shape = tensor.shape,
          .data = tensor.data,
          .name = tensor.name};
}

Value integer_constant(ElementType type, Extents shape, const std::vector<std::int64_t>& numbers) {
  return constant_from(type, std::move(shape), numbers);
}

Value real_constant(ElementType type, Extents shape, const std::vector<double>& numbers) {
  return constant_from(type, std::move(shape), numbers);
}

Value scalar(ElementType type, double number) { return real_constant(type, {}, {number}); }

Value int32_list(const Extents& numbers) {
  for (const std::int64_t number : numbers) {
    if (!std::in_range<std::int32_t>(number)) throw InputError(number, " does not fit 32 bits");
  }
  return integer_constant(ElementType::int32, {std::ssize(numbers)}, numbers);
}

std::vector<std::int64_t> integers_of(const Value& constant) {
  return numbers_of<std::int64_t>(constant);
}

std::vector<double> reals_of(const Value& constant) { return numbers_of<double>(constant); }

bool is_close(double a, double b) { return std::abs(a - b) <= 1e-5 * std::abs(b); }

}  // namespace toolkit::onnx
