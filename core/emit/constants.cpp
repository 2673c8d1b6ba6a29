#include "core/emit/constants.hpp"

#include <cstring>

#include "core/base/text.hpp"
#include "toolkit/emit.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kLineWidth = 100;

/// Returns the array's bytes. Over-read bytes are left for the compiler to zero.
template <class T>
std::uint64_t append_array(const Constant& constant, std::string& text) {
  const std::size_t count = (constant.data.size() + constant.over_read + sizeof(T) - 1) / sizeof(T);
  text += cat("[", count, "] = {");
  std::size_t line_end = 0;
  for (std::size_t at = 0; at < constant.data.size(); at += sizeof(T)) {
    T value{};
    std::memcpy(&value, constant.data.data() + at, std::min(sizeof(T), constant.data.size() - at));
    const std::string literal = sdk::c_literal(value);
    if (text.size() + literal.size() >= line_end) {
      line_end = text.size() + kLineWidth;
      text += "\n  ";
    }
    text.append(literal) += ',';
  }
  text += "\n};\n\n";
  return count * sizeof(T);
}

std::uint64_t append_values(const Constant& constant, std::string& text) {
  static const std::map<std::string_view, decltype(&append_array<float>)> writers{
      {"float", append_array<float>},
      {"int8_t", append_array<std::int8_t>},
      {"uint8_t", append_array<std::uint8_t>},
      {"int16_t", append_array<std::int16_t>},
      {"uint16_t", append_array<std::uint16_t>},
      {"int32_t", append_array<std::int32_t>},
      {"uint32_t", append_array<std::uint32_t>},
      {"int64_t", append_array<std::int64_t>},
      {"uint64_t", append_array<std::uint64_t>}};
  return writers.at(c_type(constant.type))(constant, text);
}

}  // namespace

const std::string& ConstantPool::add(Constant constant) {
  static const std::string nothing = "NULL";
  if (constant.data.empty()) return nothing;
  constant.alignment = std::max(constant.alignment, traits_of(constant.type).alignment);
  Entry*& entry = by_value_[constant.type][constant.data.text()];
  if (entry == nullptr) {
    std::string name = cat(prefix_, "_", c_word(constant.role), "_", entries_.size());
    entry = &entries_.emplace_back(std::move(name), std::move(constant));
    return entry->name;
  }
  entry->constant.alignment = std::max(entry->constant.alignment, constant.alignment);
  entry->constant.over_read = std::max(entry->constant.over_read, constant.over_read);
  return entry->name;
}

ConstantPool::Definitions ConstantPool::define_for(std::string_view source) const {
  const auto words = words_of(source);
  Definitions result;
  for (const auto& [name, constant] : entries_) {
    if (!words.contains(name)) continue;
    if (!constant.description.empty()) result.text += c_comment(constant.description);
    result.text += cat(attributes_, "(", constant.alignment, ") static const ",
                       c_type(constant.type), " ", name);
    result.bytes += append_values(constant, result.text);
  }
  return result;
}

}  // namespace toolkit
