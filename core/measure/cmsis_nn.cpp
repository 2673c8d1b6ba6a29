#include "core/measure/cmsis_nn.hpp"

#include <cstdlib>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

std::string cmsis_nn_file(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent))
    throw InputError(printable(path.string()), ": no such file, and CMSIS-NN should have it");
  return std::filesystem::absolute(path).string();
}

std::vector<std::string> include_arguments(const std::filesystem::path& include) {
  cmsis_nn_file(include / "arm_nnfunctions.h");
  return {"-isystem", std::filesystem::absolute(include).string()};
}

}  // namespace

std::vector<std::string> library_arguments(const Firmware& firmware, TimedCore core,
                                           const std::optional<std::string>& folder) {
  if (firmware.libraries.empty()) return {};
  for (const std::string& library : firmware.libraries) {
    if (library != "cmsis-nn") {
      throw TargetError("the plan's kernels call the library ", in_quotes(library),
                        ", and only CMSIS-NN can be measured with them");
    }
  }
  if (folder) {
    const std::filesystem::path root = *folder;
    std::vector<std::string> arguments = include_arguments(root / "Include");
    if (const auto files = firmware.library_files.find("cmsis-nn");
        files != firmware.library_files.end()) {
      for (const std::string& file : files->second) arguments.push_back(cmsis_nn_file(root / file));
    }
    return arguments;
  }
  const char* const include = std::getenv("TOOLKIT_CMSIS_NN_INCLUDE");
  const char* const archives = std::getenv("TOOLKIT_CMSIS_NN_LIBS");
  if (include == nullptr || archives == nullptr || *include == 0 || *archives == 0) {
    throw InputError(
        "the plan's kernels call CMSIS-NN: give --cmsis-nn the folder with its Include and Source"
        "\nA profile whose only plugin is 'mcu' has slower kernels, which need no library.");
  }
  std::vector<std::string> arguments = include_arguments(include);
  arguments.push_back(
      cmsis_nn_file(std::filesystem::path(archives) / name_of(core) / "libcmsis-nn.a"));
  return arguments;
}

}  // namespace toolkit
