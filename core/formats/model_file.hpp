// Reads and amends .tflite and .circle files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/formats/format.hpp"
#include "core/graph/graph.hpp"

namespace toolkit {

struct Metadata {
  std::string name;
  Bytes data;
  bool operator==(const Metadata&) const = default;
};

struct ModelFile {
  Format format = Format::tflite;
  Graph graph;
  std::vector<Metadata> metadata;
  Bytes bytes;  // The whole flatbuffer keeps whatever `graph` does not model.

  std::string origin = "the model";  // Messages give this as its path.

  bool has_data_past_flatbuffer = false;
  std::vector<SubgraphId> channels_first_subgraphs;  // Old Circle files mark these.

  /// If it is not empty, the file has this format, and the rest describes its conversion.
  std::string converted_from;
  std::vector<std::string> notes;         // The conversion has these sentences for the summary.
  std::vector<std::string> weight_files;  // They were read beside the file.

  /// Returns the last entry of that name, which is the one that runtimes use, or null.
  const Metadata* find_metadata(std::string_view name) const;
};

/// Verifies the flatbuffer, reads it and validates the graph. The content decides the format,
/// which may be C source with the model as an array.
/// Shapes are as stored, and so may be placeholders: see infer_shapes.
ModelFile parse_model(const Bytes& file);

/// Returns the same file, with each subgraph's operators in `order` (a permutation), and with
/// `entries` in place of all metadata of the same names. Everything else survives, understood or
/// not. Amending an amended file again does not make it grow.
Bytes amend_model(const ModelFile& model, const Order& order, const std::vector<Metadata>& entries);

}  // namespace toolkit
