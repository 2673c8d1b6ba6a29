// This writes native plans as C. docs/reference/firmware.md describes the result.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/base/file_set.hpp"
#include "core/emit/firmware_model.hpp"

namespace toolkit {

struct Firmware {
  std::vector<OutputFile> files;
  std::uint64_t external_scratch_bytes = 0;
  Footprint footprint;                 // A self-test is no part of it.
  std::vector<std::string> libraries;  // The user's firmware supplies these.
  std::set<std::string> functions;     // It defines these, for custom operators.
  /// Each library has the source files that its plugin says are needed.
  std::map<std::string, std::set<std::string>> library_files;
  /// NAME.ld needs these. Without that file there are none.
  std::vector<std::string> linker_regions;
  std::uint64_t flag_bytes = 0;  // Each device and each model with state has one, in ordinary RAM.
  bool keeps_inputs = true;
  std::string usage;  // These sentences say how an SDK takes the files, if they are its package.
};

/// The plans are native, and for `target`. Throws a TargetError that lists the operators which no
/// plugin can write.
Firmware emit_firmware(const std::vector<FirmwareModel>& models, const Target& target,
                       const FirmwareOptions& options);

/// Returns a usable name for the model in this file: "my model.tflite" gives "my_model".
std::string firmware_name_for(const std::filesystem::path& model);
/// Returns why `name` cannot prefix C names and name C files, or else null.
const char* firmware_name_fault(const std::string& name);

}  // namespace toolkit
