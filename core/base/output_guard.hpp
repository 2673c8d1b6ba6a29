// What keeps a command from replacing a file of the user's.
#pragma once

#include <filesystem>
#include <functional>

namespace toolkit {

enum class OutputFormat {
  source,  // C, C++, CMake or a linker script, with "Written by Toolkit" in its first line
  plan,
  report,
  planned_model,
  build_summary,
  comparison,
  plugin_checks,
  measurement,
  allocations,
  packing,
  depfile,
  // These have no place for a mark, so any file of the format passes as an earlier output.
  array,
  numbers,
  raw,
};

/// Whether `path` is a file such as this or an earlier version writes in that format.
bool is_earlier_output(const std::filesystem::path& path, OutputFormat format);

/// Whether `path` is the file of `model`, which its new form may replace. Source code that holds
/// the model as an array is not.
bool is_same_model_file(const std::filesystem::path& path, const std::filesystem::path& model);

/// Throws an InputError if `path` is a file that holds something, and is no earlier output.
void check_may_replace(const std::filesystem::path& path, OutputFormat format);
/// The same, for an output that only its command can recognise.
void check_may_replace(const std::filesystem::path& path, const std::function<bool()>& is_earlier);

}  // namespace toolkit
