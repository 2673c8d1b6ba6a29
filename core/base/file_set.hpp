#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace toolkit {

struct OutputFile {
  std::string name;
  std::string content;
};

/// Creates the folder, and replaces no file until all are on the disk.
void write_file_set(const std::filesystem::path& folder, const std::vector<OutputFile>& files);

}  // namespace toolkit
