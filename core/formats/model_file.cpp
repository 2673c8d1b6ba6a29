#include "core/formats/model_file.hpp"

#include "core/base/error.hpp"
#include "core/formats/read_graph.hpp"
#include "core/formats/unread_fields.hpp"
#include "core/graph/validate.hpp"
#include "core/intake/model_bytes.hpp"
#include "core/shapes/flex.hpp"
#include "core/shapes/operator_rules.hpp"

namespace toolkit {
namespace {

constexpr const char* kCompressionName = "COMPRESSION_METADATA";

/// TFLM lists the tensors whose buffers hold indices into a table of values.
void mark_compressed(const Bytes& metadata, Copier& copier, Graph& graph) {
  // This copies, because data past the flatbuffer need not be aligned.
  const std::vector<std::uint8_t> bytes(metadata.span().begin(), metadata.span().end());
  if (!verifier_for(bytes).VerifyBuffer<fb::Compression>()) throw InputError("it is damaged");
  const auto lists = copier.tables(
      flatbuffers::GetRoot<fb::Compression>(bytes.data())->subgraphs(),
      [&](const fb::CompressedSubgraph& subgraph) {
        return copier.tables(subgraph.tensors(),
                             [](const fb::CompressedTensor& entry) { return entry.tensor(); });
      });
  for (std::size_t id = 0; id < lists.size(); ++id) {
    for (const TensorId tensor : lists[id]) {
      if (id >= graph.subgraphs.size() || tensor < 0 ||
          tensor >= std::ssize(graph.subgraphs[id].tensors)) {
        throw InputError("there is no tensor ", tensor, " of subgraph ", id);
      }
      graph.subgraphs[id].tensors[tensor].encoded = true;
    }
  }
}

}  // namespace

const Metadata* ModelFile::find_metadata(std::string_view name) const {
  const auto found = std::ranges::find(metadata.rbegin(), metadata.rend(), name, &Metadata::name);
  return found == metadata.rend() ? nullptr : &*found;
}

ModelFile parse_model(const Bytes& file) {
  const Bytes bytes = model_bytes_in(file);
  const VerifiedModel verified(bytes);
  Copier copier(bytes.size());
  const auto read_metadata = [&](const fb::Metadata& from) {
    const std::string name = copier.text(from.name());
    return with_context("metadata " + in_quotes(name),
                        [&] { return Metadata{name, verified.buffer(from.buffer())}; });
  };
  ModelFile model{verified.format(), read_graph(verified, copier),
                  copier.tables(verified.root().metadata(), read_metadata), bytes};
  if (const Metadata* compression = model.find_metadata(kCompressionName)) {
    with_context("metadata " + in_quotes(kCompressionName),
                 [&] { mark_compressed(compression->data, copier, model.graph); });
  }
  for (const fb::Buffer* buffer : or_empty(verified.root().buffers())) {
    if (is_position(buffer->position())) model.has_data_past_flatbuffer = true;
  }
  SubgraphId id = 0;
  for (const fb::Subgraph* subgraph : or_empty(verified.root().subgraphs())) {
    if (is_channels_first(verified, *subgraph)) model.channels_first_subgraphs.push_back(id);
    for (const fb::Operator* op : or_empty(subgraph->operators())) {
      if (is_position(op->custom_options_position())) model.has_data_past_flatbuffer = true;
    }
    ++id;
  }
  blaming_flex(model.graph, [&] { validate(model.graph, has_list_operations(model.graph)); });
  check_operator_rules(model.graph);
  return model;
}

}  // namespace toolkit
