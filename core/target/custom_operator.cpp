#include "core/target/custom_operator.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <string_view>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace toolkit {
namespace {

/// The header that declares the function is for C and for C++.
constexpr std::string_view kKeywords =
    " NULL alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t "
    "char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval "
    "constexpr constinit continue decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int int16_t int32_t int64_t "
    "int8_t long main mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected ptrdiff_t public register reinterpret_cast requires restrict return short signed "
    "size_t sizeof static static_assert static_cast std struct switch template this thread_local "
    "throw true try typedef typeid typename typeof uint16_t uint32_t uint64_t uint8_t union "
    "unsigned using virtual void volatile wchar_t while xor xor_eq ";

bool is_letter_or_digit(unsigned char c) { return c < 128 && std::isalnum(c) != 0; }

/// Returns why the name cannot be that of a function, or else null.
const char* function_name_fault(const std::string& name) {
  const auto fits = [](char c) { return c == '_' || is_letter_or_digit(c); };
  if (name.empty() || !std::ranges::all_of(name, fits) || name[0] == '_' ||
      std::isdigit(name[0]) != 0) {
    return "a C function's name starts with a letter, and has only letters, digits and underscores";
  }
  if (kKeywords.find(" " + name + " ") != std::string_view::npos)
    return "C or C++ keeps it for itself";
  const std::string prefix = lowercase(name.substr(0, name.find('_') + 1));
  if (prefix == "tk_" || prefix == "tkp_" || prefix == "tkt_")
    return "the emitted code keeps that prefix for itself";
  return nullptr;
}

std::uint64_t read_buffer_size(const JsonReader& json) {
  if (json.size() > limits::kBufferBytes) {
    json.fail("is larger than the limit of " + grouped(limits::kBufferBytes) + " bytes");
  }
  return json.size();
}

std::optional<RowReach> read_rows(const JsonReader& json) {
  if (json.is_boolean()) return json.boolean() ? std::optional(RowReach{}) : std::nullopt;
  if (!json.is_object()) json.fail(R"(expected true, false, or such as {"above": 1, "below": 1})");
  json.allow_keys({"above", "below"});
  const auto count = [&](const char* key) {
    const auto rows = json.find(key);
    return rows ? static_cast<std::int32_t>(rows->integer(0, limits::kTiledRows)) : 0;
  };
  return RowReach{count("above"), count("below")};
}

/// "MyFFT-2" gives "run_my_fft_2".
std::string function_name_for(std::string_view name) {
  std::string function = "run_";
  unsigned char last = 0;
  for (const unsigned char c : name) {
    const bool starts_word =
        !is_letter_or_digit(last) || (std::isupper(c) != 0 && std::islower(last) != 0);
    if (is_letter_or_digit(c)) {
      if (starts_word && function.back() != '_') function += '_';
      function += static_cast<char>(std::tolower(c));
    }
    last = c;
  }
  return function;
}

}  // namespace

CustomOperator read_custom_operator(const JsonReader& json) {
  json.allow_keys({"function", "scratch", "persistent", "in_place", "rows"});
  CustomOperator op;
  if (const auto scratch = json.find("scratch")) {
    const bool single = scratch->is_text() || scratch->is_integer();
    for (const JsonReader& item : single ? std::vector{*scratch} : scratch->items()) {
      op.scratch.push_back(read_buffer_size(item));
    }
  }
  if (const auto persistent = json.find("persistent"))
    op.persistent = read_buffer_size(*persistent);
  if (const auto function = json.find("function")) {
    op.function = function->text();
    if (const char* fault = function_name_fault(op.function))
      function->fail(cat(in_quotes(op.function), " cannot be used: ", fault));
  }
  if (const auto in_place = json.find("in_place")) op.in_place = in_place->boolean();
  if (const auto rows = json.find("rows")) op.rows = read_rows(*rows);
  if (op.function.empty() && (op.in_place || op.rows))
    json.fail(R"("in_place" and "rows" describe a "function", and it has none)");
  return op;
}

nlohmann::ordered_json custom_operator_json(const CustomOperator& op) {
  nlohmann::ordered_json json{{"scratch", op.scratch}, {"persistent", op.persistent}};
  if (!op.function.empty()) json["function"] = op.function;
  if (op.in_place) json["in_place"] = true;
  if (op.rows) json["rows"] = {{"above", op.rows->above}, {"below", op.rows->below}};
  return json;
}

std::string declaring_lines(const std::set<std::string>& names, bool with_functions) {
  std::vector<std::string> lines;
  lines.reserve(names.size());
  for (const std::string& name : names) {
    lines.push_back(cat(
        "    ", nlohmann::json(name).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace),
        with_functions ? R"(: {"function": ")" + function_name_for(name) + "\"}"
                       : R"(: {"scratch": 0, "persistent": 0})"));
  }
  return cat("  \"custom_operators\": {\n", join(lines, ",\n"), "\n  }");
}

}  // namespace toolkit
