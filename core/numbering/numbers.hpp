// A number stands for a value: two values have the same one if they are computed alike.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit::numbering {

/// It is a hash of 64 bits, which tells accidents apart.
class Number {
 public:
  Number() = default;
  explicit Number(std::string_view text) { add_all(text); }

  Number& add(std::int64_t part);
  Number& add(Number part) { return add(static_cast<std::int64_t>(part.bits_)); }
  template <class Range>
  Number& add_all(const Range& parts) {
    for (const auto part : parts) add(part);
    return add(std::ssize(parts));
  }
  auto operator<=>(const Number&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

/// One position along a tensor's time axis, or all of a tensor that has none.
struct NumberedRow {
  Number value;                       // It counts frames from `frame`.
  std::optional<std::int64_t> frame;  // It is in the latest window. A constant has none.
  std::int64_t age = 0;               // It is right once so many runs have gone before.

  bool has_value_of(const NumberedRow& other) const {
    return value == other.value && frame == other.frame;
  }
};

using NumberedRows = std::vector<NumberedRow>;

/// Returns the row that `how` makes of these.
NumberedRow computed_from(Number how, std::span<const NumberedRow> rows);

Number number_of_scales(const Tensor& tensor);
/// Stands for its type, its scales and its shape, but for the extent of `axis`, if that is one.
Number number_of_layout(const Tensor& tensor, std::int64_t axis);
Number number_of_constant(const Tensor& tensor);
/// Stands for its kind and its options, but for those whose names start with `left_out`.
Number number_of_operator(const Operator& op, std::optional<std::string_view> left_out = {});

}  // namespace toolkit::numbering
