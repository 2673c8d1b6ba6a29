// Values and sources as the C that plugins emit.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "toolkit/emit.hpp"

namespace toolkit::plugins {

/// "{1, 2, 3}". Up to `per_line` items stay on one line; more get a line each.
std::string braced(const std::vector<std::string>& items, std::size_t per_line = 8);

/// C files that include each other by bare name, to be shipped inside the emitted file.
class KernelSources {
 public:
  /// Names and contents, as cmake/Embed.cmake lists them.
  KernelSources(std::initializer_list<std::pair<const char*, const char*>> files);

  /// Ships the file after all that it includes. A header brings the .c file of its name.
  void ship(const std::string& name, const sdk::Emitter& out) const;
  /// The .c file that defines a function: the last that a comment names above its declaration,
  /// or else the one named as its header.
  std::string file_of(const std::string& function) const;

 private:
  struct Source {
    std::string text;  // without the lines that include `needs`
    std::vector<std::string> needs;
  };

  void add_with_needs(const std::string& name, std::vector<std::string>& order) const;

  std::map<std::string, Source> sources_;
};

}  // namespace toolkit::plugins
