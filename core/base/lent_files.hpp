// A caller that has a file's content in memory gives it a name, which commands take as a path.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/base/bytes.hpp"

namespace toolkit {

/// While it lives, read_file on its thread takes these in place of any files of the same names.
class LentFiles {
 public:
  LentFiles() : outer_(std::exchange(innermost(), this)) {}
  ~LentFiles() { innermost() = outer_; }
  LentFiles(const LentFiles&) = delete;
  LentFiles& operator=(const LentFiles&) = delete;

  void add(const std::string& name, Bytes content) { files_[name] = std::move(content); }

  /// Returns null unless the path is such a name, letter for letter.
  static const Bytes* find(const std::filesystem::path& path) {
    if (innermost() == nullptr) return nullptr;
    const auto found = innermost()->files_.find(path.string());
    return found == innermost()->files_.end() ? nullptr : &found->second;
  }

 private:
  static LentFiles*& innermost() {
    thread_local LentFiles* files = nullptr;
    return files;
  }

  LentFiles* outer_;
  std::map<std::string, Bytes> files_;
};

}  // namespace toolkit
