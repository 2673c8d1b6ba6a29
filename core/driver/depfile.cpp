#include "core/driver/depfile.hpp"

#include <set>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/output_guard.hpp"
#include "core/driver/installation.hpp"
#include "core/target/profile_files.hpp"

namespace toolkit {
namespace {

std::string make_word(const std::string& path) {
  std::string word;
  for (const char c : path) {
    if (c == '\n' || c == '\r' || c == '\t' || c == '\\') {
      throw InputError(printable(path), ": --depfile cannot list a path with a backslash, a tab ",
                       "or a line break");
    }
    if (c == ' ' || c == '#' || c == ':') word += '\\';
    if (c == '$') word += '$';
    word += c;
  }
  return word;
}

std::vector<std::string> files_read(const Depfile& depfile, const FirmwareRequest& wanted,
                                    const Request& request) {
  std::vector<std::string> files;
  if (depfile.profile) files = profile_files(*depfile.profile, profile_folders(request.plugins));
  files.insert(files.end(), depfile.plans.begin(), depfile.plans.end());
  files.insert(files.end(), wanted.models.begin(), wanted.models.end());
  files.insert(files.end(), depfile.weight_files.begin(), depfile.weight_files.end());
  files.insert(files.end(), wanted.test_inputs.begin(), wanted.test_inputs.end());
  std::ranges::move(programs_behind(request), std::back_inserter(files));
  return files;
}

}  // namespace

std::string dependency_rule(const Depfile& depfile, const FirmwareRequest& wanted,
                            const Request& request, const Firmware& firmware) {
  const std::filesystem::path& folder = depfile.firmware_folder;
  std::vector<std::string> files = files_read(depfile, wanted, request);
  std::set<std::string> words;
  for (const std::string& file : files)
    words.insert(make_word(std::filesystem::absolute(file).string()));

  for (const OutputFile& file : firmware.files) files.push_back((folder / file.name).string());
  check_not_among(depfile.path, files);
  check_may_replace(depfile.path, OutputFormat::depfile);
  const auto source =
      std::ranges::find(firmware.files, wanted.options.name + ".c",
                        [](const OutputFile& file) { return file_name(file.name); });
  return cat(make_word((folder / source->name).string()), ": \\\n  ", join(words, " \\\n  "), "\n");
}

}  // namespace toolkit
