#pragma once

#include <flatbuffers/flexbuffers.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "toolkit/support/operands.hpp"

namespace toolkit::plugins {

/// A custom operator's options are a FlexBuffers map.
class CustomOptions {
 public:
  explicit CustomOptions(const sdk::Operator& op)
      : bytes_(op.custom_options().begin(), op.custom_options().end()) {
    std::vector<std::uint8_t> visited;  // It keeps a crafted buffer from taking exponential time.
    require(!bytes_.empty() && flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited) &&
                flexbuffers::GetRoot(bytes_).IsMap(),
            "its options are not a FlexBuffers map");
  }

  /// It returns a number from `least` to the largest int32.
  std::int64_t count(const char* key, std::int64_t least = 1) const {
    const flexbuffers::Reference value = flexbuffers::GetRoot(bytes_).AsMap()[key];
    require(value.IsIntOrUint() && value.AsInt64() >= least && value.AsInt64() <= INT32_MAX,
            "its option " + std::string(key) + " is missing or out of range");
    return value.AsInt64();
  }

  bool flag(const char* key) const { return flexbuffers::GetRoot(bytes_).AsMap()[key].AsBool(); }
  /// It is 0 for an option that is missing.
  float real(const char* key) const { return flexbuffers::GetRoot(bytes_).AsMap()[key].AsFloat(); }
  bool has(const char* key) const { return !flexbuffers::GetRoot(bytes_).AsMap()[key].IsNull(); }

  /// The Signal library reads options by their place in the sorted map, not by name.
  const CustomOptions& starting_with(std::initializer_list<const char*> names) const {
    const flexbuffers::TypedVector keys = flexbuffers::GetRoot(bytes_).AsMap().Keys();
    std::size_t place = 0;
    for (const char* name : names) {
      require(std::string_view(keys[place++].AsKey()) == name,
              "TFLM reads options by position, and does not find " + std::string(name) + " there",
              "export it with the Signal library's own operators");
    }
    return *this;
  }

 private:
  std::vector<std::uint8_t> bytes_;  // They are copied for alignment.
};

}  // namespace toolkit::plugins
