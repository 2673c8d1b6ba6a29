// A plugin's C files travel inside the emitted code, each once and after those that it needs.
#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "toolkit/emit.hpp"
#include "toolkit/support/struct_layouts.hpp"

namespace toolkit::plugins {

/// toolkit_embed_files writes a list of these.
struct SourceFile {
  const char* name;
  const char* text;
};

/// Every KernelSources has ring.h under this name.
inline constexpr const char* kRingSource = "toolkit/support/ring.h";

SourceFile ring_source();
void ship_ring(const sdk::Emitter& out);

class KernelSources {
 public:
  /// It maps a file to those that must come before it: the headers that it includes, and the files
  /// that define the functions that it calls. What they need in turn comes with them.
  using Needs = std::map<std::string, std::vector<std::string>>;

  /// Only `needs` decides what is shipped. A line that includes one of the files is left out, and
  /// so is a line that holds only a NOLINT comment. It throws if `needs` names an unknown file.
  KernelSources(std::initializer_list<SourceFile> files, Needs needs);

  /// Ships the file after all that it needs. It throws for an unknown name.
  void ship(const std::string& name, const sdk::Emitter& out) const;

  /// Returns the structs that the files define, and those of `others`.
  StructLayouts layouts(StructLayouts others = {}) const;

 private:
  const std::string& text_of(const std::string& name) const;
  bool includes_a_file(const std::string& line) const;
  void ship(const std::string& name, const sdk::Emitter& out, std::set<std::string>& seen) const;

  std::map<std::string, std::string> texts_;
  Needs needs_;
};

}  // namespace toolkit::plugins
