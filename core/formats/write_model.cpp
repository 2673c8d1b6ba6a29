#include "core/formats/write_model.hpp"

#include <array>
#include <map>
#include <tuple>
#include <unordered_map>

#include "core/base/limits.hpp"
#include "core/formats/appended_zip.hpp"
#include "core/formats/one_tables.hpp"
#include "core/formats/options_table.hpp"
#include "core/formats/tflm_offsets.hpp"
#include "core/formats/unread_fields.hpp"

namespace toolkit {
namespace {

using flatbuffers::Offset;
using flatbuffers::Vector;

constexpr std::size_t kConstantAlignment = 16;

/// These metadata refer to tensors or operators by index.
constexpr std::array<std::string_view, 7> kIndexedMetadata{
    kTflmPlanName,     kOnePlanName,     kPlanRecordName,
    kOpTableName,      "debug_metadata", "model_control_dependencies",
    "CIRCLE_TRAINING",
};

/// Returns the version that TFLite's converter gives an operator of the kinds that passes make.
/// LiteRT refuses one above its own, so a changed operator may not keep that of its former kind.
std::int32_t version_of_new(const Subgraph& subgraph, const Operator& op) {
  if (op.code == OpCode::BROADCAST_TO) return 2;  // LiteRT has no version 1.
  if (op.code == OpCode::DEQUANTIZE || op.code == OpCode::GATHER || op.code == OpCode::FILL) {
    const bool fills = op.code == OpCode::FILL;
    const TensorId typed = (op.code == OpCode::DEQUANTIZE ? op.inputs : op.outputs)[0];
    const ElementType type = subgraph.tensors[typed].type;
    if (type == ElementType::int8) return fills ? 3 : 2;
    if (type == ElementType::boolean) return fills ? 2 : 3;
    if (type == ElementType::int16) return op.code == OpCode::GATHER ? 4 : 3;
  }
  if (op.code == OpCode::SLICE || op.code == OpCode::CONCATENATION) {
    const Tensor& output = subgraph.tensors[op.outputs[0]];
    const bool slices = op.code == OpCode::SLICE;
    if (slices && output.shape.size() > 4) return 5;
    if (output.type == ElementType::int16) return slices ? 4 : 3;
    return output.type == ElementType::int8 ? 2 : 1;
  }
  const bool pads = op.code == OpCode::PAD || op.code == OpCode::PADV2;
  if (!pads && op.code != OpCode::TRANSPOSE) return 1;
  const Tensor& input = subgraph.tensors[op.inputs[0]];
  if (!pads && input.type == ElementType::int16) return 5;
  if (input.shape.size() > 4) return 4;
  if (input.type == (pads ? ElementType::int16 : ElementType::boolean)) return 3;
  return input.type == ElementType::int8 ? 2 : 1;
}

/// This metadata describes the inputs and outputs of subgraph 0, by position.
constexpr const char* kEdgeMetadata = "TFLITE_METADATA";

bool have_same_edges(const Subgraph& a, const Subgraph& b) {
  const auto same_name = [&](TensorId in_a, TensorId in_b) {
    return a.tensors[in_a].name == b.tensors[in_b].name;
  };
  return std::ranges::equal(a.inputs, b.inputs, same_name) &&
         std::ranges::equal(a.outputs, b.outputs, same_name);
}

std::vector<Metadata> kept_metadata(const ModelFile& source, const Graph& graph) {
  std::vector<Metadata> kept = source.metadata;
  const bool same_edges = have_same_edges(source.graph.subgraphs[0], graph.subgraphs[0]);
  std::erase_if(kept, [&](const Metadata& entry) {
    return std::ranges::count(kIndexedMetadata, entry.name) != 0 ||
           (entry.name == kEdgeMetadata && !same_edges);
  });
  std::vector<OperatorId> origins;
  for (const Operator& op : graph.subgraphs[0].operators) origins.push_back(op.origin.index);
  if (const auto table = rekeyed_op_table(source, origins)) kept.push_back(*table);
  return kept;
}

class ModelWriter {
 public:
  ModelWriter(const ModelFile& source, const Graph& graph)
      : source_(source), file_(source.bytes), graph_(graph), buffers_{fb::CreateBuffer(builder_)} {}

  std::vector<std::uint8_t> write() {
    check_copyable(file_);
    const fb::Model& root = file_.root();
    const auto subgraphs = each(graph_.subgraphs, [&](SubgraphId id) { return subgraph(id); });
    const auto signatures =
        each(graph_.signatures, [&](int i) { return signature(graph_.signatures[i]); });
    const std::vector<Metadata> entries = kept_metadata(source_, graph_);
    const auto metadata = each(entries, [&](int i) {
      const std::uint32_t index = shared_buffer(entries[i].data);
      return fb::CreateMetadata(builder_, builder_.CreateString(entries[i].name), index);
    });
    std::vector<std::int32_t> unnamed;
    for (const std::int32_t index : or_empty(root.unnamed_metadata())) {
      unnamed.push_back(static_cast<std::int32_t>(shared_buffer(file_.buffer(index))));
    }
    const auto unnamed_metadata = unless_empty(unnamed);
    const auto description = builder_.CreateString(root.description());
    const auto kinds = builder_.CreateVector(kinds_);
    const auto buffers = builder_.CreateVector(buffers_);
    builder_.Finish(fb::CreateModel(builder_, root.version(), kinds, subgraphs, description,
                                    buffers, unnamed_metadata, metadata, signatures),
                    identifier_of(source_.format));
    return {builder_.GetBufferPointer(), builder_.GetBufferPointer() + builder_.GetSize()};
  }

 private:
  /// Returns a vector of the tables that `write` makes from each index of `items`.
  template <class Items, class Write>
  Offset<Vector<std::invoke_result_t<Write, int>>> each(const Items& items, Write write) {
    std::vector<std::invoke_result_t<Write, int>> tables;
    tables.reserve(items.size());
    for (int i = 0; i < std::ssize(items); ++i) tables.push_back(write(i));
    return builder_.CreateVector(tables);
  }

  template <class T>
  Offset<Vector<T>> unless_empty(const std::vector<T>& values) {
    return values.empty() ? 0 : builder_.CreateVector(values);
  }

  template <class T>
  Offset<Vector<T>> copy_of(const Vector<T>* values) {
    return values == nullptr ? 0 : builder_.CreateVector(values->data(), values->size());
  }

  Offset<Vector<std::uint8_t>> aligned(const Bytes& data) {
    if (data.empty()) return 0;
    constexpr std::uint64_t kRoomForTables = 1 << 28;
    if (builder_.GetSize() + data.size() > limits::kModelBytes - kRoomForTables) {
      throw InputError("the new file would be too close to the limit of ",
                       grouped(limits::kModelBytes), " bytes");
    }
    builder_.ForceVectorAlignment(data.size(), 1, kConstantAlignment);
    return builder_.CreateVector(data.data(), data.size());
  }

  std::uint32_t own_buffer(const Bytes& data) {
    if (data.empty()) return 0;
    buffers_.push_back(fb::CreateBuffer(builder_, aligned(data)));
    return static_cast<std::uint32_t>(buffers_.size() - 1);
  }

  std::uint32_t shared_buffer(const Bytes& data) {
    const auto [entry, is_new] = buffer_of_.try_emplace(data.text());
    if (is_new) entry->second = own_buffer(data);
    return entry->second;
  }

  const fb::Subgraph& stored(SubgraphId id) const { return *file_.root().subgraphs()->Get(id); }

  Offset<fb::Subgraph> subgraph(SubgraphId id) {
    const Subgraph& from = graph_.subgraphs[id];
    const auto tensors = each(from.tensors, [&](TensorId index) {
      const TensorRef ref{id, index};
      return with_context(describe(graph_, ref), [&] { return tensor(ref); });
    });
    const auto operators = each(from.operators, [&](OperatorId index) {
      const OperatorRef ref{id, index};
      return with_context(describe(graph_, ref), [&] { return operation(ref); });
    });
    const auto inputs = builder_.CreateVector(from.inputs);
    const auto outputs = builder_.CreateVector(from.outputs);
    return fb::CreateSubgraph(builder_, tensors, inputs, outputs, operators,
                              builder_.CreateString(from.name));
  }

  Offset<fb::Signature> signature(const Signature& from) {
    const auto side = [&](const std::vector<SignatureTensor>& entries) {
      return each(entries, [&](int i) {
        return fb::CreateNamedTensor(builder_, builder_.CreateString(entries[i].name),
                                     entries[i].tensor);
      });
    };
    const auto inputs = side(from.inputs);
    const auto outputs = side(from.outputs);
    return fb::CreateSignature(builder_, inputs, outputs, builder_.CreateString(from.name),
                               from.subgraph);
  }

  Offset<fb::Tensor> tensor(TensorRef ref) {
    const Tensor& from = graph_[ref];
    if (from.encoded) throw InputError("its data are compressed, or kept in another file");
    if (from.layout != TensorLayout::channels_last) throw InputError("it is channels first");
    const fb::Tensor* old =
        from.origin.index < 0 ? nullptr : stored(ref.subgraph).tensors()->Get(from.origin.index);
    if (old != nullptr) check_copyable(*old);

    const bool is_circle_uint4 =
        source_.format == Format::circle && from.type == ElementType::uint4;
    const std::uint32_t buffer =
        from.is_variable ? own_buffer(from.data) : shared_buffer(from.data);
    const auto shape = builder_.CreateVector(from.shape);
    const auto name = builder_.CreateString(from.name);
    const auto scales = quantization(from.quantization, old ? old->quantization() : nullptr);
    const auto sparse = from.sparsity ? sparsity(*from.sparsity) : 0;
    return fb::CreateTensor(builder_, shape,
                            is_circle_uint4 ? kCircleUint4 : static_cast<std::int8_t>(from.type),
                            buffer, name, scales, from.is_variable, sparse,
                            unless_empty(from.shape_signature), old == nullptr || old->has_rank());
  }

  Offset<fb::Quantization> quantization(const Quantization& from, const fb::Quantization* old) {
    if (from.scales.empty() && old == nullptr) return 0;
    const auto minima = copy_of(old != nullptr ? old->minima() : nullptr);
    const auto maxima = copy_of(old != nullptr ? old->maxima() : nullptr);
    const auto scales = unless_empty(from.scales);
    return fb::CreateQuantization(builder_, minima, maxima, scales, unless_empty(from.zero_points),
                                  0, from.axis);
  }

  /// Writes them in the narrowest type that holds them.
  std::pair<fb::Indices, Offset<void>> indices(const std::vector<std::int32_t>& values) {
    const auto as = [&]<class T>(T /*type*/) {
      return builder_.CreateVector(std::vector<T>(values.begin(), values.end()));
    };
    std::uint32_t bits = 0;
    for (const std::int32_t value : values) bits |= static_cast<std::uint32_t>(value);
    if (bits <= UINT8_MAX) {
      return {fb::Indices::Indices8, fb::CreateIndices8(builder_, as(std::uint8_t{})).Union()};
    }
    if (bits <= UINT16_MAX) {
      return {fb::Indices::Indices16, fb::CreateIndices16(builder_, as(std::uint16_t{})).Union()};
    }
    return {fb::Indices::Indices32, fb::CreateIndices32(builder_, as(std::int32_t{})).Union()};
  }

  Offset<fb::Sparsity> sparsity(const Sparsity& from) {
    const auto dimensions = each(from.dimensions, [&](int i) {
      const SparseDimension& level = from.dimensions[i];
      if (!level.compressed) return fb::CreateSparseDimension(builder_, false, level.dense_size);
      const auto [segments_type, segments] = indices(level.segments);
      const auto [positions_type, positions] = indices(level.indices);
      return fb::CreateSparseDimension(builder_, true, level.dense_size, segments_type, segments,
                                       positions_type, positions);
    });
    const auto order = builder_.CreateVector(from.traversal_order);
    return fb::CreateSparsity(builder_, order, unless_empty(from.block_map), dimensions);
  }

  std::uint32_t kind(const Operator& op, std::int32_t version) {
    const auto [entry, is_new] = kind_of_.try_emplace({op.code, op.custom_name, version},
                                                      static_cast<std::uint32_t>(kinds_.size()));
    if (is_new) {
      const auto code = static_cast<std::int32_t>(op.code);
      kinds_.push_back(fb::CreateOperatorKind(
          builder_,
          code == static_cast<std::int8_t>(code) ? static_cast<std::int8_t>(code) : kLongCode,
          op.custom_name.empty() ? 0 : builder_.CreateString(op.custom_name), version, code));
    }
    return entry->second;
  }

  Offset<fb::Operator> operation(OperatorRef ref) {
    const Operator& from = graph_[ref];
    const OperatorRef origin{ref.subgraph, from.origin.index};
    const bool is_new = origin.op < 0 || source_.graph[origin].code != from.code;
    const fb::Operator* old = is_new ? nullptr : stored(ref.subgraph).operators()->Get(origin.op);
    if (!is_new) check_copyable(file_, *old);

    const std::uint32_t kind_index =
        kind(from, is_new ? version_of_new(graph_.subgraphs[ref.subgraph], from) : from.version);
    const auto inputs = builder_.CreateVector(from.inputs);
    const auto outputs = builder_.CreateVector(from.outputs);
    const StoredOptions options = write_options(builder_, from, old);
    const auto custom_options = aligned(from.custom_options);
    const auto mutated = copy_of(is_new ? nullptr : old->mutated_inputs());
    return fb::CreateOperator(builder_, kind_index, inputs, outputs, options.tag, options.table,
                              custom_options,
                              is_new ? std::int8_t{0} : old->custom_options_format(), mutated,
                              unless_empty(from.intermediates));
  }

  const ModelFile& source_;
  const VerifiedModel file_;
  const Graph& graph_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<fb::Buffer>> buffers_;  // The first is empty, by convention.
  std::unordered_map<std::string_view, std::uint32_t> buffer_of_;
  std::vector<Offset<fb::OperatorKind>> kinds_;
  std::map<std::tuple<OpCode, std::string, std::int32_t>, std::uint32_t> kind_of_;
};

}  // namespace

Bytes write_model(const ModelFile& source, const Graph& graph) {
  return with_context("cannot write the rewritten model", [&] {
    if (read_pinned_offsets(source)) {
      throw InputError("Vela compiled it, so its tensors must stay as they are");
    }
    std::vector<std::uint8_t> bytes = ModelWriter(source, graph).write();
    copy_appended_zip(source.bytes, bytes);
    return Bytes(std::move(bytes));
  });
}

Bytes write_new_model(Graph graph) {
  constexpr std::uint32_t kSchemaVersion = 3;
  for (Subgraph& subgraph : graph.subgraphs) {
    for (Tensor& tensor : subgraph.tensors) tensor.origin = {};
    for (Operator& op : subgraph.operators) op.origin = {};
  }
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::CreateModel(builder, kSchemaVersion), identifier_of(Format::tflite));
  const std::uint8_t* first = builder.GetBufferPointer();
  const ModelFile empty{.graph = graph, .bytes = Bytes({first, first + builder.GetSize()})};
  return Bytes(ModelWriter(empty, graph).write());
}

}  // namespace toolkit
