// Turns an ONNX file into a graph of TFLite's operators. docs/reference/onnx.md describes the
// result.
#pragma once

#include <filesystem>

#include "core/formats/onnx/nodes/importer.hpp"

namespace toolkit::onnx {

/// A protocol buffer has no magic, so this goes by the usual first fields.
bool is_onnx(std::string_view content);

struct ImportedModel : ImportedGraph {
  std::vector<std::string> weight_files;
};

/// External weights are read from beside `path`, and refused without one.
ImportedModel import_model(const Bytes& file, const std::optional<std::filesystem::path>& path,
                           const ImportOptions& options);

/// Returns the same `weight_files`, and converts nothing.
std::vector<std::string> weight_files(const Bytes& file, const std::filesystem::path& path);

}  // namespace toolkit::onnx
