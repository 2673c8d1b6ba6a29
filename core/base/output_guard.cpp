#include "core/base/output_guard.hpp"

#include <algorithm>
#include <fstream>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"

namespace toolkit {
namespace {

std::string head_of(const std::filesystem::path& path) {
  std::string head(65536, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(head.data(), std::ssize(head));
  head.resize(file.gcount());
  return head;
}

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_json_with(std::string_view head, std::string_view key, std::string_view other_key) {
  return head.starts_with('{') && holds(head, cat('"', key, '"')) &&
         holds(head, cat('"', other_key, '"'));
}

bool is_model(std::string_view head) {
  return head.size() >= 8 && (head.substr(4, 4) == "TFL3" || head.substr(4, 4) == "CIR0");
}

/// ONE's table counts too, since circle_execution_plan takes the place of the tool that wrote it.
bool names_a_plan(std::string_view model) {
  return holds(model, "ToolkitPlan") || holds(model, "ONE_execution_plan_table");
}

bool is_array(std::string_view head) { return head.starts_with("\x93NUMPY"); }

/// A tensor's bytes may be anything, but hardly ever a line of text and nothing else.
bool is_lines_of_text(std::string_view head) {
  const auto is_text = [](char c) {
    return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t';
  };
  return head.size() >= 8 && holds(head, "\n") && std::ranges::all_of(head.substr(0, 64), is_text);
}

}  // namespace

bool is_earlier_output(const std::filesystem::path& path, OutputFormat format) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  const std::string head = head_of(path);
  const std::string first_line = head.substr(0, head.find_first_of("\r\n"));
  switch (format) {
    case OutputFormat::source:
      return holds(first_line, "Written by Toolkit");
    case OutputFormat::plan:
      return is_json_with(head, "baseline_bytes", "lower_bound_scope");
    case OutputFormat::report:
      return holds(head, "<title>Memory plan</title>") && holds(head, "default-src 'none'");
    case OutputFormat::planned_model:
      return is_model(head) && names_a_plan(read_file(path, limits::kModelBytes).text());
    case OutputFormat::build_summary:
      return is_json_with(head, "entries", "exit_code") ||
             head.starts_with("{\n  \"entries\": [],");
    case OutputFormat::comparison:
      return first_line == "<!-- Written by Toolkit -->";
    case OutputFormat::plugin_checks:
      return is_json_with(head, "library", "verdict");
    case OutputFormat::measurement:
      return is_json_with(head, "matches", "between_steps");
    case OutputFormat::allocations:
      return is_json_with(head, "schema_version", "allocations");
    case OutputFormat::packing:
      return first_line == "id,lower,upper,size,offset" ||
             first_line == "id,lower,upper,size,alignment,offset";
    case OutputFormat::depfile:  // one rule without a recipe
      return first_line.ends_with(": \\") && holds(head, "\\\n  /") && !holds(head, "\t");
    case OutputFormat::array:
      return is_array(head);
    case OutputFormat::numbers:
      return head.find_first_not_of("0123456789+-.einfa, \t\r\n") == std::string::npos;
    case OutputFormat::raw:
      return !is_model(head) && !is_array(head) && !is_lines_of_text(head);
  }
  return false;
}

bool is_same_model_file(const std::filesystem::path& path, const std::filesystem::path& model) {
  std::error_code absent;
  return std::filesystem::equivalent(path, model, absent) &&
         (!std::filesystem::is_regular_file(path, absent) || is_model(head_of(path)));
}

void check_may_replace(const std::filesystem::path& path, OutputFormat format) {
  check_may_replace(path, [&] { return is_earlier_output(path, format); });
}

void check_may_replace(const std::filesystem::path& path, const std::function<bool()>& is_earlier) {
  std::error_code absent;
  if (std::filesystem::is_regular_file(path, absent) && !std::filesystem::is_empty(path, absent) &&
      !is_earlier()) {
    throw InputError(printable(path.string()),
                     ": Toolkit did not write this file, or not as this kind of output, and will "
                     "not replace it; write elsewhere, or delete it first");
  }
}

}  // namespace toolkit
