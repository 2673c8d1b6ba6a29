#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace toolkit {

struct OutputFile {
  std::string name;  // It may begin with folders.
  std::string content;
};

/// Creates the folder, and replaces no file until all are on the disk.
void write_file_set(const std::filesystem::path& folder, const std::vector<OutputFile>& files);

/// Returns whether a name that was read from a record is relative, and never goes up.
bool stays_in_folder(const std::filesystem::path& name);

/// Removes the file if it can, and those of the folders in its name that are then empty.
void remove_output(const std::filesystem::path& folder, const std::filesystem::path& name);

}  // namespace toolkit
