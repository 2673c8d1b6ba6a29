#include "core/base/file_set.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace toolkit {

void write_file_set(const std::filesystem::path& folder, const std::vector<OutputFile>& files) {
  namespace fs = std::filesystem;
  const fs::path staging = folder / cat(".toolkit-", getpid(), "-", gettid(), "-files");
  std::error_code error;
  const auto fail = [&](const std::string& cause) {
    fs::remove_all(staging, error);
    return InputError(printable(folder.string()), ": cannot write into this folder: ", cause);
  };
  if (fs::create_directories(staging, error); error) throw fail(error.message());
  for (const OutputFile& file : files) {
    if (fs::is_directory(folder / file.name, error)) throw fail(file.name + " is a folder");
    if (fs::exists(folder / file.name, error) && access((folder / file.name).c_str(), W_OK) != 0)
      throw fail(file.name + " is write-protected");
    for (const fs::path& root : {staging, folder}) {
      if (fs::create_directories((root / file.name).parent_path(), error); error)
        throw fail(cat(file.name, ": ", error.message()));
    }
    try {
      write_file(staging / file.name, file.content);
    } catch (const InputError& failure) {
      throw fail(std::string(failure.what()).substr(staging.string().size() + 1));
    }
  }
  for (const OutputFile& file : files) {
    if (fs::is_symlink(folder / file.name, error)) {
      write_file(folder / file.name, file.content);  // Renaming would replace the link.
    } else if (fs::rename(staging / file.name, folder / file.name, error); error) {
      throw fail(error.message());
    }
  }
  fs::remove_all(staging, error);
}

bool stays_in_folder(const std::filesystem::path& name) {
  return !name.has_root_path() && std::count(name.begin(), name.end(), "..") == 0;
}

void remove_output(const std::filesystem::path& folder, const std::filesystem::path& name) {
  std::error_code kept;
  if (!std::filesystem::remove(folder / name, kept)) return;
  for (auto inner = name.parent_path(); !inner.empty(); inner = inner.parent_path()) {
    if (std::filesystem::is_symlink(folder / inner, kept)) return;
    std::filesystem::remove(folder / inner, kept);
  }
}

}  // namespace toolkit
