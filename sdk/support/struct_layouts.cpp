#include "toolkit/support/struct_layouts.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <utility>

namespace toolkit::plugins {
namespace {

using Layouts = std::map<std::string, StructLayouts::Layout>;

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Reads a typedef, or the definition of a struct.
class DeclarationReader {
 public:
  DeclarationReader(std::string_view text, Layouts& layouts) : rest_(text), layouts_(layouts) {
    take();
  }

  void read() {
    if (token_ != "typedef") {
      type_name();
      return;
    }
    take();
    const std::string type = type_name();
    do {
      const StructLayouts::Member defined = declarator(type);
      const auto found = layouts_.find(defined.type);
      if (found != layouts_.end() && defined.dimensions == 0)
        layouts_[defined.name] = found->second;
    } while (take() == ",");
  }

 private:
  std::string take() {
    const auto skip = [&](std::size_t size) { rest_.remove_prefix(std::min(size, rest_.size())); };
    for (skip(rest_.find_first_not_of(" \n")); rest_.starts_with("/*");) {
      skip(rest_.find("*/"));
      skip(rest_.find_first_not_of(" \n", 2));
    }
    const auto size = std::ranges::find_if_not(rest_, is_in_name) - rest_.begin();
    const std::string_view next = rest_.substr(0, std::max<std::size_t>(size, 1));
    skip(next.size());
    return std::exchange(token_, std::string(next));
  }
  bool is_at(std::string_view marks) const {
    return token_.empty() || marks.find(token_) != std::string_view::npos;
  }

  std::string type_name() {
    while (token_ == "const" || token_ == "volatile") take();
    if (token_ != "struct" && token_ != "union") return take();
    StructLayouts::Layout layout{take() == "union", {}};
    std::string name = is_at("{") ? "" : take();
    if (!is_at("{")) return name;
    for (take(); !is_at("}");) {
      const std::string type = type_name();
      do {
        layout.members.push_back(declarator(type));
      } while (take() == ",");
    }
    take();
    if (name.empty()) name = std::to_string(layouts_.size());
    layouts_[name] = std::move(layout);
    return name;
  }

  /// The name is the last word before any bounds or parameters.
  StructLayouts::Member declarator(const std::string& type) {
    StructLayouts::Member member{"", type, 0};
    bool is_named = false;
    for (int depth = 0; !token_.empty() && (depth != 0 || !is_at(",;"));) {
      const std::string token = take();
      if (!is_named && token == "*") member.type.clear();
      if (!is_named && is_in_name(token[0])) member.name = token;
      member.dimensions += token == "[" ? 1 : 0;
      depth += token == "(" || token == "[" ? 1 : token == ")" || token == "]" ? -1 : 0;
      is_named = is_named || token == "[" || token == ")";
    }
    return member;
  }

  std::string_view rest_;
  std::string token_;
  Layouts& layouts_;
};

/// Splits "a.b[1]" into "a" and "b[1]", and "[1].c" into "[1]" and "c".
std::map<std::string, StructLayouts::Values> by_first_step(const StructLayouts::Values& values) {
  std::map<std::string, StructLayouts::Values> groups;
  for (const auto& [path, text] : values) {
    const std::size_t end = std::min(path.find_first_of(".[", 1), path.size());
    groups[path.substr(0, end)][path.substr(path[end] == '.' ? end + 1 : end)] = text;
  }
  return groups;
}

/// A short list stays on one line.
std::string list_text(const std::vector<std::string>& items) {
  constexpr std::size_t kLongestLine = 88;
  std::string line;
  for (const std::string& item : items) line += (line.empty() ? "" : ", ") + item;
  if (line.size() <= kLongestLine && line.find('\n') == std::string::npos) return "{" + line + "}";
  std::string text = "{";
  for (const std::string& item : items) {
    text += "\n    ";
    for (const char c : item) text.append(1, c).append(c == '\n' ? 4 : 0, ' ');
    text += ',';
  }
  return text + "\n}";
}

}  // namespace

void StructLayouts::learn(std::string_view source) {
  for (std::size_t at = 0; at < source.size();
       at = std::min(source.find('\n', at), source.size()) + 1) {
    const std::string_view rest = source.substr(at);
    if (rest.starts_with("typedef ") || rest.starts_with("struct "))
      DeclarationReader(rest, layouts_).read();
  }
}

std::string StructLayouts::initialiser(const std::string& type, const Values& values) const {
  if (!layouts_.contains(type)) throw std::logic_error("no kernel source defines " + type);
  return value_text({"", type, 0}, values);
}

std::string StructLayouts::value_text(const Member& member, const Values& values) const {
  if (values.empty()) return zero_text(member);
  if (values.size() == 1 && values.contains("")) return values.at("");
  return list_text(member.dimensions != 0 ? element_texts(member, values)
                                          : member_texts(member.type, values));
}

std::string StructLayouts::zero_text(const Member& member) const {
  if (member.dimensions != 0)
    return "{" + zero_text({"", member.type, member.dimensions - 1}) + "}";
  const auto found = layouts_.find(member.type);
  return found == layouts_.end() ? "0" : "{" + zero_text(found->second.members.at(0)) + "}";
}

std::vector<std::string> StructLayouts::element_texts(const Member& array,
                                                      const Values& values) const {
  const Member element{array.name, array.type, array.dimensions - 1};
  std::vector<std::string> items;
  for (const auto& [step, inner] : by_first_step(values)) {
    if (!step.starts_with('[')) throw std::logic_error(array.name + " is an array");
    const std::size_t index = std::stoul(step.substr(1));
    if (index >= items.size()) items.resize(index + 1, zero_text(element));
    items[index] = value_text(element, inner);
  }
  return items;
}

std::vector<std::string> StructLayouts::member_texts(const std::string& type,
                                                     const Values& values) const {
  auto groups = by_first_step(values);
  std::vector<std::string> items;
  if (const auto found = layouts_.find(type); found != layouts_.end()) {
    const Layout& layout = found->second;
    for (const Member& member : layout.members) {
      if (groups.empty() || (layout.is_union && !items.empty())) break;
      const auto group = groups.extract(member.name);
      if (!group && layout.is_union) continue;
      items.push_back("." + member.name + " = " +
                      (group ? value_text(member, group.mapped()) : zero_text(member)));
    }
  }
  if (!groups.empty())
    throw std::logic_error("'" + type + "' has no room for the member '" + groups.begin()->first +
                           "'");
  return items;
}

}  // namespace toolkit::plugins
