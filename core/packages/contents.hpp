// This is what every kind of package needs to know of the emitted C, and what they all do to it.
#pragma once

#include "core/emit/interface.hpp"
#include "core/firmware/firmware.hpp"

namespace toolkit {

/// The kernels' assembly needs this of the core. Without one, any core of 32 bits runs them.
enum class CoreExtension { none, dsp, helium, riscv_vector };

struct PackageContents {
  PackageContents(const Firmware& emitted, const SharedInterface& shared_interface,
                  const std::vector<FirmwareModel>& firmware_models,
                  const FirmwareOptions& options);

  const Firmware& firmware;
  const SharedInterface& shared;
  std::vector<ModelInterface> models;
  bool prints_cycles;
  CoreExtension extension = CoreExtension::none;
  std::vector<const MemoryBlock*> placed;  // These have a static arena in a section of its own.
  bool needs_math = false;

  const Profile& profile() const { return models.front().workload().profile; }
  bool needs_cortex_m() const;

  /// These are plain text.
  std::string mark() const;
  std::string description() const;

  /// Returns the emitted files that are C or weights, each in its folder, which ends in a slash.
  /// Each .c file starts with the checks of the core; NAME.c then has `settings`.
  std::vector<OutputFile> files(const std::string& header_folder, const std::string& weights_folder,
                                const std::string& settings) const;
  /// Returns the paths that those .c files have.
  std::vector<std::string> sources() const;
};

/// No project has made a release of these files, but every manifest wants a version.
inline constexpr const char* kPackageVersion = "1.0.0";

/// Keeps letters, digits, spaces and . _ -, which mean nothing in any manifest.
std::string plain_text(std::string_view text);

/// Returns C that stops the compiler if the preprocessor finds the condition true.
std::string error_if(const std::string& condition, const std::string& message);

/// Returns C that puts the block's arena in the section, which is a C expression.
std::string place_arena(const MemoryBlock& block, const std::string& section);

/// Throws the TargetError for a memory whose section the ecosystem's linker scripts do not have.
[[noreturn]] void refuse_section(const MemoryBlock& block, const std::string& ecosystem,
                                 const std::string& known);

}  // namespace toolkit
