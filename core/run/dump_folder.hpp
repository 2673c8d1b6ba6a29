// `run --dump` writes a .npy for each tensor, and an index. docs/reference/running.md describes the
// folder.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/run/tensor_recorder.hpp"

namespace toolkit {

class DumpFolder {
 public:
  /// `taken` are the other files that the command reads or writes. Throws if `path` is no folder,
  /// or has an index of another's. It writes nothing.
  DumpFolder(std::filesystem::path path, std::vector<std::string> taken);

  /// Replaces an earlier dump, and leaves all other files alone. If one of those is in the way, it
  /// throws and writes nothing.
  void write(std::vector<RecordedTensor> tensors, bool as_floats) const;

 private:
  bool is_as_dumped(const std::string& file) const;

  std::filesystem::path path_;
  std::vector<std::string> taken_;
  std::map<std::string, std::string> earlier_;  // It has the digest of each file, by name.
};

}  // namespace toolkit
