#include "core/formats/verified_model.hpp"

#include "core/base/error.hpp"
#include "core/base/limits.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kLeastFileBytes = 8;  // It needs the root's offset, then the identifier.

Format format_of(const Bytes& bytes) {
  if (bytes.empty())
    throw InputError("the file is empty; expected a .tflite, .circle or .onnx model");
  if (bytes.size() < kLeastFileBytes) {
    throw InputError(
        "the file is truncated, or not a .tflite, .circle or .onnx model: it has only ",
        counted(bytes.size(), "byte"));
  }
  for (const Format format : {Format::tflite, Format::circle}) {
    if (flatbuffers::BufferHasIdentifier(bytes.data(), identifier_of(format))) return format;
  }
  throw InputError(
      "not a .tflite or .circle model: expected 'TFL3' or 'CIR0' at byte 4; nor is it ONNX");
}

}  // namespace

const char* identifier_of(Format format) { return format == Format::tflite ? "TFL3" : "CIR0"; }

flatbuffers::Verifier verifier_for(std::span<const std::uint8_t> bytes) {
  constexpr flatbuffers::uoffset_t kMaxDepth = 64;
  // Each visit to a table follows a four-byte offset. Only shared lists lead to more visits.
  const auto max_tables = static_cast<flatbuffers::uoffset_t>(bytes.size() / 4 + 100'000);
  return {bytes.data(), bytes.size(), kMaxDepth, max_tables};
}

VerifiedModel::VerifiedModel(Bytes bytes) : bytes_(std::move(bytes)), format_(format_of(bytes_)) {
  if (bytes_.size() >= limits::kModelBytes) {
    throw InputError("a model must be smaller than ", grouped(limits::kModelBytes), " bytes");
  }
  if (!verifier_for(bytes_.span()).VerifyBuffer<fb::Model>()) {
    throw InputError("the model is truncated or damaged: its ", grouped(bytes_.size()),
                     " bytes are not a valid flatbuffer");
  }
}

Bytes VerifiedModel::range(std::uint64_t position, std::uint64_t size) const {
  if (position > bytes_.size() || size > bytes_.size() - position) {
    throw InputError("the model is truncated or damaged: it refers to ", counted(size, "byte"),
                     " at ", grouped(position), ", but ends at ", grouped(bytes_.size()));
  }
  return bytes_.slice(position, size);
}

Bytes VerifiedModel::data(const flatbuffers::Vector<std::uint8_t>* inside, std::uint64_t position,
                          std::uint64_t size) const {
  if (is_position(position)) return range(position, size);
  return inside == nullptr ? Bytes() : bytes_.slice(position_of(inside->data()), inside->size());
}

Bytes VerifiedModel::buffer(std::uint32_t index) const {
  const auto& buffers = or_empty(root().buffers());
  if (index >= buffers.size()) {
    if (index == 0) return {};  // By convention it is the empty one, even where it is not stored.
    throw InputError("it refers to buffer ", index, ", but the model has ",
                     counted(buffers.size(), "buffer"));
  }
  const fb::Buffer& found = *buffers[index];
  return data(found.data(), found.position(), found.size());
}

}  // namespace toolkit
