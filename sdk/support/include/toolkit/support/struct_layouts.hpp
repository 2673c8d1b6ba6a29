// Writes initialisers of a plugin's C structs that C and C++ both take. C++ has no nested
// designators and no other order than that of the declaration, and GCC 7 lets it skip no member.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace toolkit::plugins {

class StructLayouts {
 public:
  /// It maps a member's path, such as "window.rows" or "stages[1].bias", to its value as C text.
  using Values = std::map<std::string, std::string>;

  struct Member {
    std::string name;
    std::string type;  // It is empty for a pointer.
    int dimensions = 0;
  };
  struct Layout {
    bool is_union = false;
    std::vector<Member> members;
  };

  /// Takes note of each struct that the C source defines at the start of a line.
  void learn(std::string_view source);

  /// Members without a value are zero. It throws for a type or a member that it does not know.
  std::string initialiser(const std::string& type, const Values& values) const;

 private:
  std::string value_text(const Member& member, const Values& values) const;
  std::string zero_text(const Member& member) const;
  std::vector<std::string> element_texts(const Member& array, const Values& values) const;
  std::vector<std::string> member_texts(const std::string& type, const Values& values) const;

  std::map<std::string, Layout> layouts_;
};

}  // namespace toolkit::plugins
