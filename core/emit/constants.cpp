#include "core/emit/constants.hpp"

#include <charconv>
#include <cstring>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "toolkit/emit.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kLineWidth = 100;

/// Over-read bytes are left for the compiler to zero.
template <class T>
void append_array(const Constant& constant, std::string& text) {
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
}

void append_values(const Constant& constant, std::string& text) {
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
  writers.at(c_type(constant.type))(constant, text);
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

const Constant* ConstantPool::find(std::string_view name) const {
  std::size_t index = entries_.size();
  std::from_chars(name.data() + (name.rfind('_') + 1), name.data() + name.size(), index);
  return index < entries_.size() && entries_[index].name == name ? &entries_[index].constant
                                                                 : nullptr;
}

std::string ConstantPool::define_for(std::string_view source) const {
  const auto words = words_of(source);
  std::string text;
  for (const auto& [name, constant] : entries_) {
    if (!words.contains(name)) continue;
    if (!constant.description.empty()) text += c_comment(constant.description);
    text += cat(attributes_, "(", constant.alignment, ") static const ", c_type(constant.type), " ",
                name);
    append_values(constant, text);
  }
  return text;
}

std::unordered_set<std::string_view> ConstantPool::names_in(std::string_view source) const {
  std::unordered_set<std::string_view> names;
  const std::string lead = prefix_ + "_";
  for (std::size_t at = source.find(lead); at != std::string_view::npos;
       at = source.find(lead, at + 1)) {
    names.insert(word_at(source, at));
  }
  return names;
}

std::uint64_t ConstantPool::bytes_for(std::string_view source) const {
  constexpr std::uint32_t kWord = 4;  // Compilers may align any array so.
  const std::unordered_set<std::string_view> mentioned = names_in(source);
  std::vector<std::uint64_t> sizes;
  std::uint64_t padded_before = 0;
  std::uint32_t largest_alignment = kWord;
  for (const auto& [name, constant] : entries_) {
    if (!mentioned.contains(name)) continue;
    const std::uint32_t unit = std::max(traits_of(constant.type).alignment, kWord);
    sizes.push_back(align_up(constant.data.size() + constant.over_read, unit));
    padded_before += sizes.back() + std::max(constant.alignment, kWord) - kWord;
    largest_alignment = std::max(largest_alignment, constant.alignment);
  }
  std::uint64_t padded_after = largest_alignment - kWord;
  for (const std::uint64_t size : sizes) padded_after += align_up(size, largest_alignment);
  return std::min(padded_before, padded_after);
}

}  // namespace toolkit
