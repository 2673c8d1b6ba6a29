// This is an entry of a profile's `custom_operators`.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/json_reader.hpp"

namespace toolkit {

/// Output row r reads the rows from r - above to r + below of each input that is as tall.
struct RowReach {
  std::int32_t above = 0;
  std::int32_t below = 0;
  bool operator==(const RowReach&) const = default;
};

/// Describes a custom operator that the firmware supplies.
struct CustomOperator {
  std::vector<std::uint64_t> scratch;
  std::uint64_t persistent = 0;
  std::string function;  // Emitted C calls it. The next two say what it allows.
  bool in_place = false;
  std::optional<RowReach> rows;
  bool operator==(const CustomOperator&) const = default;
};

CustomOperator read_custom_operator(const JsonReader& json);
nlohmann::ordered_json custom_operator_json(const CustomOperator& op);

/// Returns the lines of a profile that declare these operators, with a function each or without.
std::string declaring_lines(const std::set<std::string>& names, bool with_functions);

}  // namespace toolkit
