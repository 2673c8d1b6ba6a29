// Native plans as C. docs/firmware.md describes the result.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/file_set.hpp"
#include "core/plan/plan.hpp"

namespace toolkit {

/// One run after a reset.
struct KnownRun {
  std::vector<Bytes> inputs;
  std::vector<Bytes> outputs;
  /// Of the entry's integer tensors that exist whole, as their steps leave them.
  std::map<TensorId, std::uint32_t> checksums;
};

struct FirmwareModel {
  std::string name;  // the prefix of its functions
  std::string file;  // for comments
  const Plan* plan = nullptr;
  std::optional<KnownRun> self_test;
};

struct FirmwareOptions {
  std::string name;  // of the files, and the prefix of what the models share
  bool caller_arena = false;
};

struct Firmware {
  std::vector<OutputFile> files;
  std::uint64_t external_scratch_bytes = 0;
  std::uint64_t constant_bytes = 0;    // weights and prepared values
  std::vector<std::string> libraries;  // that the user's firmware supplies
};

/// The plans are native, and for `target`. Throws a TargetError that lists the operators which no
/// plugin can write.
Firmware emit_firmware(const std::vector<FirmwareModel>& models, const Target& target,
                       const FirmwareOptions& options);

/// Whether the file is a source that Toolkit wrote.
bool is_emitted_source(const std::filesystem::path& path);
/// Throws if these sources would replace a file that Toolkit did not write.
void check_sources_may_replace(const std::filesystem::path& folder,
                               const std::vector<OutputFile>& sources);

/// A usable name for the model in this file: "my model.tflite" gives "my_model".
std::string firmware_name_for(const std::filesystem::path& model);
/// Why `name` cannot prefix C names and name C files, or null.
const char* firmware_name_fault(const std::string& name);

}  // namespace toolkit
