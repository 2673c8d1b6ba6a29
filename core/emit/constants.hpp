// These are the arrays that go into flash.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "core/base/bytes.hpp"
#include "core/emit/c_text.hpp"

namespace toolkit {

struct Constant {
  std::string role;
  std::string description;  // It goes into the array's comment.
  ElementType type = ElementType::uint8;
  Bytes data;
  std::uint32_t alignment = 1;
  std::uint32_t over_read = 0;
};

class ConstantPool {
 public:
  /// Every array is declared with the macro `attributes`.
  ConstantPool(std::string prefix, std::string attributes)
      : prefix_(std::move(prefix)), attributes_(std::move(attributes)) {}

  /// Returns the array's name, which lasts as long as the pool. Equal values share one array.
  const std::string& add(Constant constant);

  /// Returns null unless that is the name of one.
  const Constant* find(std::string_view name) const;

  /// Returns the words of `source` that begin as the arrays' names do.
  std::unordered_set<std::string_view> names_in(std::string_view source) const;

  /// Defines the arrays that `source` mentions.
  std::string define_for(std::string_view source) const;
  /// Returns the most flash that those arrays take, in whichever order a linker lays them out.
  std::uint64_t bytes_for(std::string_view source) const;

 private:
  struct Entry {
    std::string name;
    Constant constant;
  };

  std::string prefix_;
  std::string attributes_;
  std::deque<Entry> entries_;
  std::map<ElementType, std::unordered_map<std::string_view, Entry*>> by_value_;
};

}  // namespace toolkit
