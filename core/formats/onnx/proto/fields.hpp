// This file is private to its folder. As protocol buffers require, a field whose wire type is not
// the expected one counts as unknown, and a list of numbers may be packed or not.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "core/formats/onnx/proto/bounds.hpp"

namespace toolkit::onnx::proto {

using Message = protozero::pbf_reader;

/// These give the cases of a switch on Message::tag_and_type.
constexpr std::uint32_t varint(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t delimited(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t fixed32(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32);
}
constexpr std::uint32_t fixed64(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64);
}

inline std::string_view text_of(Message& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

template <class Item>
void append(std::vector<Item>& items, Item item, Budget& budget) {
  budget.spend(sizeof(Item));
  items.push_back(std::move(item));
}

inline void append_integers(std::vector<std::int64_t>& items, Message& message, Budget& budget) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    append(items, message.get_int64(), budget);
    return;
  }
  for (const std::int64_t item : message.get_packed_int64()) append(items, item, budget);
}

inline void append_floats(std::vector<float>& items, Message& message) {
  if (message.wire_type() == protozero::pbf_wire_type::fixed32) {
    items.push_back(message.get_float());
    return;
  }
  for (const float item : message.get_packed_float()) items.push_back(item);
}

}  // namespace toolkit::onnx::proto
