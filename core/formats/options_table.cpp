#include "core/formats/options_table.hpp"

#include <flatbuffers/reflection.h>
#include <options_bfbs_generated.h>

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

namespace toolkit {
namespace {

using Fields = std::vector<const reflection::Field*>;
using FieldsByTag = std::array<Fields, 256>;

FieldsByTag reflect_fields() {
  const reflection::Schema& schema = *reflection::GetSchema(fb::OptionsRootBinarySchema::data());
  FieldsByTag by_tag;
  for (const auto* member : *schema.enums()->LookupByKey("toolkit.fb.Options")->values()) {
    if (member->value() == 0) continue;
    Fields& fields = by_tag.at(member->value());
    for (const auto* field : *schema.objects()->Get(member->union_type()->index())->fields()) {
      if (!field->deprecated()) fields.push_back(field);
    }
    std::ranges::sort(fields, {}, &reflection::Field::id);
  }
  return by_tag;
}

const Fields& fields_of(fb::Options tag) {
  static const FieldsByTag by_tag = reflect_fields();
  return by_tag[static_cast<std::uint8_t>(tag)];
}

OptionValue read_value(const flatbuffers::Table& table, const reflection::Field& field,
                       Copier& copier) {
  const reflection::BaseType type = field.type()->base_type();
  const auto integer = [&]<class T>(T /*type*/) {
    return std::int64_t{flatbuffers::GetFieldI<T>(table, field)};
  };
  if (type == reflection::Bool) return std::int64_t{integer(std::uint8_t{}) != 0};
  if (type == reflection::Byte) return integer(std::int8_t{});
  if (type == reflection::Int) return integer(std::int32_t{});
  if (type == reflection::UInt) return integer(std::uint32_t{});
  if (type == reflection::Long) return integer(std::int64_t{});
  if (type == reflection::Float) return double{flatbuffers::GetFieldF<float>(table, field)};
  if (type == reflection::String) return copier.text(flatbuffers::GetFieldS(table, field));
  switch (field.type()->element()) {
    case reflection::Int:
      return copier.numbers<std::int64_t>(flatbuffers::GetFieldV<std::int32_t>(table, field));
    case reflection::UInt:
      return copier.numbers<std::int64_t>(flatbuffers::GetFieldV<std::uint32_t>(table, field));
    default:
      throw std::logic_error("options.fbs: no option can hold " + field.name()->str());
  }
}

/// Knows the operators that a pass or a conversion may make, or give options that they did not
/// have.
fb::Options tag_of(OpCode code) {
  using Tag = fb::Options;
  static const std::map<OpCode, Tag> tags{
      {OpCode::ADD, Tag::Add},
      {OpCode::ARG_MAX, Tag::ArgMax},
      {OpCode::ARG_MIN, Tag::ArgMin},
      {OpCode::AVERAGE_POOL_2D, Tag::Pool},
      {OpCode::BATCH_MATMUL, Tag::MatMul},
      {OpCode::CONCATENATION, Tag::Concatenate},
      {OpCode::CONV_2D, Tag::Conv},
      {OpCode::CONV_3D, Tag::VolumeConv},
      {OpCode::CONV_3D_TRANSPOSE, Tag::VolumeConv},
      {OpCode::CUMSUM, Tag::RunningSum},
      {OpCode::DEPTHWISE_CONV_2D, Tag::DepthwiseConv},
      {OpCode::DEPTH_TO_SPACE, Tag::DepthToSpace},
      {OpCode::DIV, Tag::Divide},
      {OpCode::FULLY_CONNECTED, Tag::FullyConnected},
      {OpCode::GATHER, Tag::Gather},
      {OpCode::GELU, Tag::Gelu},
      {OpCode::IF, Tag::Branch},
      {OpCode::L2_NORMALIZATION, Tag::L2Norm},
      {OpCode::L2_POOL_2D, Tag::Pool},
      {OpCode::LEAKY_RELU, Tag::LeakyRelu},
      {OpCode::LOCAL_RESPONSE_NORMALIZATION, Tag::ResponseNorm},
      {OpCode::MAX_POOL_2D, Tag::Pool},
      {OpCode::MEAN, Tag::Reduce},
      {OpCode::MIRROR_PAD, Tag::MirrorPad},
      {OpCode::MUL, Tag::Multiply},
      {OpCode::ONE_HOT, Tag::OneHot},
      {OpCode::PACK, Tag::Pack},
      {OpCode::PAD, Tag::Pad},
      {OpCode::PADV2, Tag::PadWithValue},
      {OpCode::REDUCE_ALL, Tag::Reduce},
      {OpCode::REDUCE_ANY, Tag::Reduce},
      {OpCode::REDUCE_MAX, Tag::Reduce},
      {OpCode::REDUCE_MIN, Tag::Reduce},
      {OpCode::REDUCE_PROD, Tag::Reduce},
      {OpCode::RESHAPE, Tag::Reshape},
      {OpCode::RESIZE_BILINEAR, Tag::ResizeBilinear},
      {OpCode::RESIZE_NEAREST_NEIGHBOR, Tag::ResizeNearest},
      {OpCode::REVERSE_SEQUENCE, Tag::ReverseSequence},
      {OpCode::SOFTMAX, Tag::Softmax},
      {OpCode::SPACE_TO_DEPTH, Tag::SpaceToDepth},
      {OpCode::SPLIT, Tag::Split},
      {OpCode::SPLIT_V, Tag::SplitBySizes},
      {OpCode::STRIDED_SLICE, Tag::StridedSlice},
      {OpCode::SUB, Tag::Subtract},
      {OpCode::SUM, Tag::Reduce},
      {OpCode::TRANSPOSE, Tag::Transpose},
      {OpCode::TRANSPOSE_CONV, Tag::TransposeConv},
      {OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM, Tag::Lstm},
      {OpCode::UNPACK, Tag::Unpack},
      {OpCode::WHILE, Tag::Loop},
  };
  const auto found = tags.find(code);
  return found == tags.end() ? Tag::NONE : found->second;
}

/// Returns null for a scalar, which lies in the table itself.
flatbuffers::Offset<void> write_outside(flatbuffers::FlatBufferBuilder& builder,
                                        const reflection::Field& field, const Options& options) {
  const std::string name = field.name()->str();
  const reflection::BaseType type = field.type()->base_type();
  if (type == reflection::String) return builder.CreateString(options.text(name)).Union();
  if (type != reflection::Vector) return {};
  std::vector<std::uint32_t> words;
  for (const std::int64_t value : options.integers(name)) {
    words.push_back(static_cast<std::uint32_t>(value));
  }
  return builder.CreateVector(words).Union();
}

void write_scalar(flatbuffers::FlatBufferBuilder& builder, const reflection::Field& field,
                  const Options& options) {
  const auto add = [&]<class T>(T /*type*/, auto value, auto absent) {
    builder.AddElement<T>(field.offset(), static_cast<T>(value), static_cast<T>(absent));
  };
  const std::string name = field.name()->str();
  const reflection::BaseType type = field.type()->base_type();
  const std::int64_t absent = field.default_integer();
  const std::int64_t value = options.integer(name, absent);
  if (type == reflection::Float) {
    add(float{}, options.real(name, field.default_real()), field.default_real());
  } else if (flatbuffers::GetTypeSize(type) == 1) {
    add(std::int8_t{}, value, absent);
  } else if (flatbuffers::GetTypeSize(type) == 4) {
    add(std::int32_t{}, value, absent);
  } else {
    add(std::int64_t{}, value, absent);
  }
}

}  // namespace

std::size_t known_slots(fb::Options tag) {
  return fields_of(tag).empty() ? 0 : fields_of(tag).back()->id() + 1;
}

StoredOptions write_options(flatbuffers::FlatBufferBuilder& builder, const Operator& op,
                            const fb::Operator* source) {
  const bool had_table = source != nullptr && source->options() != nullptr &&
                         source->options_type() != fb::Options::NONE;
  const fb::Options tag = had_table ? source->options_type() : tag_of(op.code);
  const Fields& fields = fields_of(tag);
  for (const Option& option : op.options.entries) {
    if (std::ranges::none_of(fields, [&](auto* f) { return f->name()->str() == option.name; })) {
      throw InputError("a model file has no place for its option ", in_quotes(option.name));
    }
  }
  // Runtimes give an absent table zeros, which need not be the defaults of its fields.
  if (tag == fb::Options::NONE || (op.options.entries.empty() && !fields.empty())) return {};

  std::vector<flatbuffers::Offset<void>> outside;
  outside.reserve(fields.size());
  for (const auto* field : fields) outside.push_back(write_outside(builder, *field, op.options));
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (outside[i].IsNull()) {
      write_scalar(builder, *fields[i], op.options);
    } else {
      builder.AddOffset(fields[i]->offset(), outside[i]);
    }
  }
  return {tag, builder.EndTable(start)};
}

Options read_options(const fb::Operator& op, Copier& copier) {
  const auto* table = static_cast<const flatbuffers::Table*>(op.options());
  if (table == nullptr) return {};
  const Fields& fields = fields_of(op.options_type());
  copier.charge(fields.size() * sizeof(Option));
  Options options;
  options.entries.reserve(fields.size());
  for (const reflection::Field* field : fields) {
    options.entries.push_back({field->name()->str(), read_value(*table, *field, copier)});
  }
  return options;
}

}  // namespace toolkit
