#include "plugins/common/c_text.hpp"

#include <algorithm>
#include <sstream>

namespace toolkit::plugins {
namespace {

std::string source_named_as(const std::string& header) {
  return header.substr(0, header.size() - 1) + "c";
}

}  // namespace

std::string braced(const std::vector<std::string>& items, std::size_t per_line) {
  const bool one_line = items.size() <= per_line;
  std::string text = "{";
  for (const std::string& item : items) {
    text += one_line ? (text.size() > 1 ? ", " : "") + item : "\n    " + item + ",";
  }
  return text + (one_line ? "}" : "\n}");
}

KernelSources::KernelSources(std::initializer_list<std::pair<const char*, const char*>> files) {
  constexpr std::string_view kInclude = "#include \"";
  for (const auto& [name, content] : files) sources_[name];
  for (const auto& [name, content] : files) {
    Source& source = sources_[name];
    std::istringstream lines(content);
    for (std::string line; std::getline(lines, line);) {
      const std::string included =
          line.starts_with(kInclude)
              ? line.substr(kInclude.size(), line.rfind('"') - kInclude.size())
              : "";
      if (sources_.contains(included)) {
        source.needs.push_back(included);
      } else if (line.find("NOLINT") == std::string::npos || !line.starts_with("/*")) {
        source.text += line + "\n";
      }
    }
  }
}

void KernelSources::add_with_needs(const std::string& name, std::vector<std::string>& order) const {
  if (std::ranges::count(order, name) != 0) return;
  for (const std::string& need : sources_.at(name).needs) add_with_needs(need, order);
  order.push_back(name);
}

void KernelSources::ship(const std::string& name, const sdk::Emitter& out) const {
  std::vector<std::string> order;
  add_with_needs(name, order);
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::string source = source_named_as(order[i]);
    if (sources_.contains(source)) add_with_needs(source, order);
  }
  for (const std::string& file : order) out.support(file.c_str(), sources_.at(file).text.c_str());
}

std::string KernelSources::file_of(const std::string& function) const {
  for (const auto& [name, source] : sources_) {
    if (!name.ends_with(".h")) continue;
    for (const char* after : {"(", ",", ";"}) {
      const std::size_t declared = source.text.find(" " + function + after);
      if (declared == std::string::npos) continue;
      const std::size_t end = source.text.rfind(".c */", declared);
      if (end == std::string::npos) return source_named_as(name);
      const std::size_t begin = source.text.rfind(' ', end) + 1;
      return source.text.substr(begin, end + 2 - begin);
    }
  }
  throw std::logic_error("no header declares " + function);
}

}  // namespace toolkit::plugins
