// Reads a model of any format. One that is no flatbuffer is converted to a .tflite here.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "core/formats/model_file.hpp"

namespace toolkit {

/// A conversion works out every shape and layout, so it must know these of a plan's rules. Other
/// models are read as they are.
struct ReadOptions {
  std::vector<std::string> input_shapes;
  std::vector<std::string> from;
  std::vector<std::string> to;
  bool channels_last_edges = false;

  template <class Rules>
  static ReadOptions of(const Rules& rules) {
    return {rules.input_shapes, rules.from, rules.to, rules.channels_last_edges};
  }
};

/// The content decides the format. Errors name the file. Throws a TargetError that lists what
/// cannot be converted.
ModelFile read_model(const std::filesystem::path& path, const ReadOptions& options = {});

/// Does the same, but asks for the options only if it needs them.
ModelFile read_model_asking(const std::filesystem::path& path,
                            const std::function<ReadOptions()>& options);

/// Does the same for a file's content. Without its `path`, no other file is read.
ModelFile parse_any_model(const Bytes& file, const ReadOptions& options,
                          const std::optional<std::filesystem::path>& path = {});

/// Returns the other files that hold the weights of the model at `path`, which has this content.
std::vector<std::string> weight_files_of(const std::filesystem::path& path, const Bytes& content);

}  // namespace toolkit
