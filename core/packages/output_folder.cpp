#include "core/packages/output_folder.hpp"

#include <sstream>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"
#include "core/base/output_guard.hpp"
#include "core/graph/fingerprint.hpp"
#include "core/packages/sketch.hpp"

namespace toolkit {
namespace {

namespace fs = std::filesystem;

/// It lists a package's files. Their marks would not do, since a user's copy of one has the mark.
constexpr const char* kRecordName = ".toolkit-package";

using Digests = std::map<std::string, std::string>;  // They are by path.

/// Git may have changed the ends of the lines.
std::string digest_of_lines(std::string text) {
  std::erase(text, '\r');
  return text_digest(text);
}

std::string digest_on_disk(const fs::path& path) {
  return digest_of_lines(std::string(read_file(path, limits::kRunBytes).text()));
}

Digests read_record(const fs::path& folder) {
  Digests digests;
  if (!is_earlier_output(folder / kRecordName, OutputFormat::source)) return digests;
  std::istringstream lines(
      std::string(read_file(folder / kRecordName, limits::kProfileBytes).text()));
  std::string digest;
  std::string path;
  std::getline(lines, path);
  while (lines >> digest >> path) {
    if (stays_in_folder(path)) digests[path] = digest;
  }
  return digests;
}

std::string record_of(const std::vector<OutputFile>& files) {
  std::string text = cat(kEmittedMark, ", to know its own files when it writes here again.\n");
  for (const OutputFile& file : files)
    text += cat(digest_of_lines(file.content), " ", file.name, "\n");
  return text;
}

/// Those of `--package cmake` have no record, and several names may share a folder.
std::vector<std::string> plain_files(const std::string& name) {
  std::vector<std::string> files;
  for (const char* suffix : {".c", ".h", "_constants.h", "_kernels.h", "_self_test.c", "_cycles.c",
                             ".ld", "_weights.bin"})
    files.push_back(name + suffix);
  return files;
}

bool is_project_of(const fs::path& lists, const std::string& name) {
  return read_file(lists, limits::kProfileBytes).text().find(cat("project(", name, " ")) !=
         std::string::npos;
}

}  // namespace

std::vector<std::string> write_package(const fs::path& folder, Package package,
                                       const std::string& name, std::vector<OutputFile> files) {
  std::vector<std::string> warnings = folder_warnings(package, folder);
  const auto warn = [&](const std::string& file, const std::string& text) {
    warnings.push_back(cat(printable((folder / file).string()), text));
  };
  Digests earlier = read_record(folder);
  if (package != Package::cmake) files.push_back({kRecordName, record_of(files)});
  const auto is_new = [&](const std::string& file) {
    return std::ranges::count(files, file, &OutputFile::name) != 0;
  };

  std::error_code absent;
  const auto sketch = std::ranges::find(files, kSketchPath, &OutputFile::name);
  if (sketch != files.end() && fs::is_regular_file(folder / kSketchPath, absent)) {
    const std::string found = digest_on_disk(folder / kSketchPath);
    if (found != earlier[kSketchPath] && found != digest_of_lines(sketch->content)) {
      warn(kSketchPath, " has your changes, so it stays as it is; delete it to get a new one");
      files.erase(sketch);
    }
    earlier.erase(kSketchPath);
  }
  for (const OutputFile& file : files) check_may_replace(folder / file.name, OutputFormat::source);

  std::vector<std::string> stale = plain_files(name);
  stale.emplace_back(kRecordName);
  const std::string lists = "CMakeLists.txt";
  const bool has_plain_lists =
      !earlier.contains(lists) && is_earlier_output(folder / lists, OutputFormat::source);
  if (has_plain_lists && is_project_of(folder / lists, name)) {
    stale.push_back(lists);
  } else if (has_plain_lists && is_new(lists)) {
    warn(lists, cat(" now builds ", name, " alone; give each name a folder of its own"));
  }
  std::erase_if(stale, [&](const std::string& file) { return earlier.contains(file); });
  for (const auto& [file, digest] : earlier) {
    if (is_new(file) || !fs::is_regular_file(folder / file, absent)) continue;
    if (digest_on_disk(folder / file) == digest) {
      stale.push_back(file);
    } else {
      warn(file, " is no longer part of the package, but has your changes, so it stays");
    }
  }

  write_file_set(folder, files);
  for (const std::string& file : stale) {
    if (!is_new(file) && is_earlier_output(folder / file, OutputFormat::source))
      remove_output(folder, file);
  }
  return warnings;
}

}  // namespace toolkit
