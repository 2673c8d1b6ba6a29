#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/formats/onnx/proto/bounds.hpp"

namespace toolkit::onnx {

/// Reads the files that hold a model's weights, each once.
class ExternalFiles {
 public:
  /// A model that is no file itself may have no such file.
  ExternalFiles(std::optional<std::filesystem::path> model, Budget& budget)
      : model_(std::move(model)), budget_(budget) {}

  /// Throws an InputError unless `location` names a regular file in or below the model's folder,
  /// which has these bytes.
  Bytes read(std::string_view location, std::uint64_t offset, std::uint64_t length);

  /// Returns those that were read, as the folder and the location.
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  const Bytes& content_of(std::string_view location);

  std::optional<std::filesystem::path> model_;
  Budget& budget_;
  std::map<std::filesystem::path, Bytes> contents_;  // The keys are canonical.
  std::vector<std::string> paths_;
};

}  // namespace toolkit::onnx
