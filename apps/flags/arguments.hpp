// Flags are data. Their values come from a command line, a build config or Python's keywords.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace toolkit {

/// The help lists flags under these headings, in this order.
enum class FlagGroup { common, ram, model, hops, firmware, rare };

struct Flag {
  std::string name;   // It is "json", or "output,o" with a short form.
  std::string value;  // The help shows its value so. A switch has none, and "X..." takes several.
  std::string help;
  bool repeatable = false;
  std::vector<std::string> choices;  // Shells complete these.
  FlagGroup group = FlagGroup::common;

  std::string long_name() const { return name.substr(0, name.find(',')); }
  bool takes_several() const { return value.ends_with("..."); }
};

inline Flag in_group(FlagGroup group, Flag flag) {
  flag.group = group;
  return flag;
}

inline Flag rare(Flag flag) { return in_group(FlagGroup::rare, std::move(flag)); }

struct FlagSection {
  std::string heading;
  std::vector<Flag> flags;
};

/// Returns the groups that have flags.
std::vector<FlagSection> sections_of(const std::vector<Flag>& flags);

/// The accessors throw a UsageError for a value that is missing or wrong.
struct Arguments {
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> flags;

  bool has(const std::string& flag) const { return flags.contains(flag); }
  std::vector<std::string> all(const std::string& flag) const;
  std::optional<std::string> text(const std::string& flag) const;
  std::string required(const std::string& flag) const;
  std::optional<std::uint64_t> size(const std::string& flag) const;
  /// Returns the value's index among `choices`.
  std::optional<std::size_t> choice(const std::string& flag,
                                    const std::vector<std::string>& choices) const;
  /// Returns the only operand; `name` says what it is.
  std::string operand(const std::string& name) const;
};

}  // namespace toolkit
