#include "toolkit/support/kernel_sources.hpp"

#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace toolkit::plugins {

SourceFile ring_source() {
  static constexpr SourceFile kFiles[] = {
#include "ring.inc"
  };
  return {kRingSource, kFiles[0].text};
}

void ship_ring(const sdk::Emitter& out) { out.support(kRingSource, ring_source().text); }

KernelSources::KernelSources(std::initializer_list<SourceFile> files, Needs needs)
    : texts_{{kRingSource, ring_source().text}}, needs_(std::move(needs)) {
  for (const SourceFile& file : files) {
    if (!texts_.emplace(file.name, "").second)
      throw std::logic_error(std::string("two kernel sources are named ") + file.name);
  }
  for (const SourceFile& file : files) {
    std::istringstream lines(file.text);
    for (std::string line; std::getline(lines, line);) {
      const bool is_for_linter = line.starts_with("/* NOLINT") && line.ends_with(") */");
      if (!is_for_linter && !includes_a_file(line)) texts_[file.name] += line + "\n";
    }
  }
  for (const auto& [name, needed] : needs_) {
    text_of(name);
    for (const std::string& need : needed) text_of(need);
  }
}

void KernelSources::ship(const std::string& name, const sdk::Emitter& out) const {
  std::set<std::string> seen;
  ship(name, out, seen);
}

StructLayouts KernelSources::layouts(StructLayouts others) const {
  // A typedef may rename a struct of a header.
  for (const bool headers : {true, false}) {
    for (const auto& [name, text] : texts_) {
      if (name.ends_with(".h") == headers) others.learn(text);
    }
  }
  return others;
}

const std::string& KernelSources::text_of(const std::string& name) const {
  const auto found = texts_.find(name);
  if (found == texts_.end()) throw std::logic_error("no kernel source is named " + name);
  return found->second;
}

bool KernelSources::includes_a_file(const std::string& line) const {
  constexpr std::string_view kInclude = "#include \"";
  if (!line.starts_with(kInclude)) return false;
  const std::string rest = line.substr(kInclude.size());
  const std::string path = rest.substr(0, rest.find('"'));
  return texts_.contains(path) || texts_.contains(path.substr(path.rfind('/') + 1));
}

void KernelSources::ship(const std::string& name, const sdk::Emitter& out,
                         std::set<std::string>& seen) const {
  if (!seen.insert(name).second) return;
  if (const auto found = needs_.find(name); found != needs_.end()) {
    for (const std::string& need : found->second) ship(need, out, seen);
  }
  out.support(name.c_str(), text_of(name).c_str());
}

}  // namespace toolkit::plugins
