#include "core/numbering/numbers.hpp"

#include <algorithm>
#include <bit>

namespace toolkit::numbering {

/// The mixing is SplitMix64's.
Number& Number::add(std::int64_t part) {
  bits_ = (bits_ ^ static_cast<std::uint64_t>(part)) + 0x9e3779b97f4a7c15;
  bits_ = (bits_ ^ bits_ >> 30) * 0xbf58476d1ce4e5b9;
  bits_ = (bits_ ^ bits_ >> 27) * 0x94d049bb133111eb;
  bits_ ^= bits_ >> 31;
  return *this;
}

NumberedRow computed_from(Number how, std::span<const NumberedRow> rows) {
  NumberedRow result{how};
  for (const NumberedRow& row : rows) {
    if (!result.frame) result.frame = row.frame;
    result.value.add(row.value).add(row.frame ? *row.frame - *result.frame : INT64_MIN);
    result.age = std::max(result.age, row.age);
  }
  return result;
}

Number number_of_scales(const Tensor& tensor) {
  const auto& [scales, zero_points, axis] = tensor.quantization;
  Number number;
  for (const float scale : scales) number.add(std::bit_cast<std::int32_t>(scale));
  return number.add_all(zero_points).add(scales.size() > 1 ? axis : 0);
}

Number number_of_layout(const Tensor& tensor, std::int64_t axis) {
  Shape shape = tensor.shape;
  if (axis >= 0) shape[axis] = -1;
  return number_of_scales(tensor).add(static_cast<std::int64_t>(tensor.type)).add_all(shape);
}

/// Copies of a tensor share its bytes, so a large one goes by their address.
Number number_of_constant(const Tensor& tensor) {
  constexpr std::size_t kMostBytesToRead = 256;
  Number number = number_of_layout(tensor, -1);
  if (tensor.data.size() <= kMostBytesToRead) return number.add_all(tensor.data.span());
  return number.add(reinterpret_cast<std::intptr_t>(tensor.data.data()))
      .add(std::ssize(tensor.data));
}

Number number_of_operator(const Operator& op, std::optional<std::string_view> left_out) {
  std::vector<Number> options;
  for (const auto& [name, value] : op.options.entries) {
    if (left_out && name.starts_with(*left_out)) continue;
    options.push_back(Number(name)
                          .add(op.options.integer(name))
                          .add(std::bit_cast<std::int64_t>(op.options.real(name)))
                          .add_all(op.options.text(name))
                          .add_all(op.options.integers(name)));
  }
  std::ranges::sort(options);
  return Number(op.custom_name)
      .add(static_cast<std::int64_t>(op.code))
      .add_all(op.custom_options.span())
      .add_all(options);
}

}  // namespace toolkit::numbering
