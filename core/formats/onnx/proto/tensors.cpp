#include "core/formats/onnx/proto/tensors.hpp"

#include <charconv>
#include <cstring>

#include "core/base/error.hpp"
#include "core/formats/onnx/proto/data_types.hpp"

namespace toolkit::onnx::proto {
namespace {

/// These are the fields of a TensorProto that may hold its values.
struct Storage {
  std::optional<Bytes> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<std::int64_t> integers;
  bool is_external = false;
  bool is_segment = false;
  std::map<std::string_view, std::string_view> place;
};

std::uint64_t dense_bytes(ElementType type, const Extents& shape) {
  check_shape(shape);
  return toolkit::Tensor{.type = type, .shape = {shape.begin(), shape.end()}}.size();
}

/// Keeps the low `width` bytes of each number.
template <class Number>
Bytes packed(const std::vector<Number>& numbers, std::size_t width) {
  std::vector<std::uint8_t> bytes(numbers.size() * width);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    std::memcpy(&bytes[i * width], &numbers[i], width);
  return Bytes(std::move(bytes));
}

std::uint64_t number_at(const Storage& storage, std::string_view key, std::uint64_t absent) {
  const auto found = storage.place.find(key);
  if (found == storage.place.end()) return absent;
  const std::string_view text = found->second;
  std::uint64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc() || end != text.data() + text.size())
    throw InputError("the ", key, " of its data is ", in_quotes(text), ", which is no size");
  return number;
}

Bytes data_of(const Storage& storage, ElementType type, std::uint64_t size,
              ExternalFiles& external) {
  if (storage.is_segment) throw InputError("it is stored in segments, which no runtime reads");
  if (storage.is_external) {
    const auto location = storage.place.find("location");
    if (location == storage.place.end()) throw InputError("it does not say which file holds it");
    return external.read(location->second, number_at(storage, "offset", 0),
                         number_at(storage, "length", size));
  }
  if (storage.raw) return *storage.raw;
  if (type == ElementType::float32) return packed(storage.floats, sizeof(float));
  if (type == ElementType::float64) return packed(storage.doubles, sizeof(double));
  return packed(storage.integers, traits_of(type).block_bytes);
}

void read_place(Message entry, Storage& storage) {
  std::string_view key;
  std::string_view value;
  while (entry.next()) {
    if (entry.tag_and_type() == delimited(1)) {
      key = text_of(entry);
    } else if (entry.tag_and_type() == delimited(2)) {
      value = text_of(entry);
    } else {
      entry.skip();
    }
  }
  storage.place[key] = value;
}

/// Returns where each value lies in the dense tensor. The indices are that, or one for each axis.
Extents flat_positions(const Tensor& indices, std::int64_t count, const Extents& shape) {
  const Extents limits = indices.shape.size() == 1 ? Extents{product_of(shape)} : shape;
  if (element_type_of(indices.data_type) != ElementType::int64 ||
      product_of(indices.shape) != count * std::ssize(limits)) {
    throw InputError("its indices do not suit its values");
  }
  Extents positions(count);
  const std::uint8_t* next = indices.data.data();
  for (std::int64_t& position : positions) {
    for (const std::int64_t limit : limits) {
      std::int64_t index = 0;
      std::memcpy(&index, std::exchange(next, next + sizeof index), sizeof index);
      if (index < 0 || index >= limit) throw InputError("its index ", index, " is outside it");
      position = position * limit + index;
    }
  }
  return positions;
}

}  // namespace

Tensor TensorReader::read(Message message) const {
  Tensor tensor;
  Storage storage;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(1):
      case delimited(1):
        append_integers(tensor.shape, message, budget);
        break;
      case varint(2):
        tensor.data_type = message.get_int64();
        break;
      case delimited(3):
        storage.is_segment = true;
        message.skip();
        break;
      case fixed32(4):
      case delimited(4):
        append_floats(storage.floats, message);
        break;
      case varint(5):  // These are int32_data, int64_data and uint64_data.
      case delimited(5):
      case varint(7):
      case delimited(7):
      case varint(11):
      case delimited(11):
        append_integers(storage.integers, message, budget);
        break;
      case delimited(8):
        tensor.name = text_of(message);
        break;
      case delimited(9): {
        const std::string_view raw = text_of(message);
        storage.raw = file.slice(raw.data() - file.text().data(), raw.size());
        break;
      }
      case fixed64(10):
        storage.doubles.push_back(message.get_double());
        break;
      case delimited(10):
        for (const double item : message.get_packed_double()) storage.doubles.push_back(item);
        break;
      case delimited(13):
        read_place(message.get_message(), storage);
        break;
      case varint(14):
        storage.is_external = message.get_int64() == 1;
        break;
      default:
        message.skip();
    }
  }
  const auto type = element_type_of(tensor.data_type);
  if (!type) return tensor;
  try {
    const std::uint64_t size = dense_bytes(*type, tensor.shape);
    tensor.data = data_of(storage, *type, size, external);
    if (tensor.data.size() != size) {
      throw InputError(traits_of(*type).name, "[", join(tensor.shape, ","), "] needs ",
                       counted(size, "byte"), ", but it has ", grouped(tensor.data.size()));
    }
  } catch (const InputError& error) {
    throw InputError("tensor ", in_quotes(tensor.name), ": ", error.what());
  }
  return tensor;
}

Tensor TensorReader::read_sparse(Message message) const {
  Tensor values;
  Tensor indices;
  Extents shape;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1):
        values = read(message.get_message());
        break;
      case delimited(2):
        indices = read(message.get_message());
        break;
      case varint(3):
      case delimited(3):
        append_integers(shape, message, budget);
        break;
      default:
        message.skip();
    }
  }
  const auto type = element_type_of(values.data_type);
  if (!type) return values;
  return with_context("tensor " + in_quotes(values.name), [&] {
    const ElementTraits traits = traits_of(*type);
    if (traits.block_elements != 1) throw InputError("it is sparse and ", traits.name);
    const std::uint64_t size = dense_bytes(*type, shape);
    budget.spend(size);
    std::vector<std::uint8_t> dense(size);
    const std::size_t width = traits.block_bytes;
    const std::int64_t count = product_of(values.shape);
    const Extents positions = count == 0 ? Extents() : flat_positions(indices, count, shape);
    for (std::size_t i = 0; i < positions.size(); ++i)
      std::memcpy(&dense[positions[i] * width], values.data.data() + i * width, width);
    return Tensor{values.name, values.data_type, shape, Bytes(std::move(dense))};
  });
}

}  // namespace toolkit::onnx::proto
