#include "core/packages/contents.hpp"

#include <cctype>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

std::string_view emitted_text(const Firmware& firmware, const std::string& name) {
  return std::ranges::find(firmware.files, name, &OutputFile::name)->content;
}

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The kernels' own guards say it, and a profile's `core` does not: many kernels fall back to C.
CoreExtension extension_of(std::string_view kernels, const std::vector<ModelInterface>& models) {
  if (mentions(kernels, "#ifndef __ARM_FEATURE_MVE\n#error")) return CoreExtension::helium;
  if (mentions(kernels, "#ifndef __ARM_FEATURE_DSP\n#error")) return CoreExtension::dsp;
  // RISC-V's have no guard, since their assembly names its extension whatever -march says.
  for (const ModelInterface& model : models) {
    for (const OperatorRef step : model.plan().timeline.steps) {
      if (model.workload().kernel(step).kernel.ends_with("_zve"))
        return CoreExtension::riscv_vector;
    }
  }
  return CoreExtension::none;
}

/// The kernels' guards advise compiler flags, which an SDK derives from the board.
std::string core_checks(const PackageContents& contents) {
  const auto lacks = [&](const char* condition, const char* extension) {
    return error_if(condition,
                    cat(contents.shared.name, " was emitted for ",
                        plain_text(contents.profile().name), " and needs ", extension,
                        ", which this build lacks: emit it again for this board's core"));
  };
  std::string checks = "#include <limits.h>\n" + lacks("INT_MAX < 0x7FFFFFFF", "a 32-bit core");
  switch (contents.extension) {
    case CoreExtension::none:
      break;
    case CoreExtension::dsp:
      return checks + lacks("!defined(__ARM_FEATURE_DSP)", "Arm's DSP extension");
    case CoreExtension::helium:
      return checks + lacks("!defined(__ARM_FEATURE_MVE)", "Helium");
    case CoreExtension::riscv_vector:
      return checks +
             lacks("defined(__riscv) && !defined(__riscv_vector) && !defined(__riscv_zve32x)",
                   "RISC-V's vector extension");
  }
  return checks;
}

}  // namespace

PackageContents::PackageContents(const Firmware& emitted, const SharedInterface& shared_interface,
                                 const std::vector<FirmwareModel>& firmware_models,
                                 const FirmwareOptions& options)
    : firmware(emitted), shared(shared_interface), prints_cycles(options.cycles_main) {
  for (const FirmwareModel& model : firmware_models)
    models.emplace_back(shared, model, models.size());
  const std::string_view kernels = emitted_text(firmware, shared.name + "_kernels.h");
  extension = extension_of(kernels, models);
  needs_math = mentions(kernels, "<math.h>");
  const std::string_view source = emitted_text(firmware, shared.name + ".c");
  for (const MemoryBlock& block : shared.blocks) {
    if (mentions(source, cat("#define TK_BOUNDED_", block.macro, "\n"))) placed.push_back(&block);
  }
}

bool PackageContents::needs_cortex_m() const {
  return extension == CoreExtension::dsp || extension == CoreExtension::helium ||
         std::ranges::count(firmware.libraries, "cmsis-nn") != 0;
}

std::string PackageContents::mark() const {
  return cat(kEmittedMark, " for the profile ", plain_text(profile().name), ". Do not edit.");
}

std::string PackageContents::description() const {
  return cat(
      models.size() == 1 ? plain_text(models.front().model.file) : counted(models.size(), "model"),
      " as C, planned for ", plain_text(profile().name));
}

std::vector<OutputFile> PackageContents::files(const std::string& header_folder,
                                               const std::string& weights_folder,
                                               const std::string& settings) const {
  std::vector<OutputFile> result;
  for (OutputFile file : firmware.files) {
    if (file.name.ends_with(".c")) {
      const bool is_main = file.name == shared.name + ".c";
      file.content.insert(file.content.find('\n') + 1,
                          cat(core_checks(*this), "\n", is_main ? settings : ""));
    }
    if (file.name.ends_with(".bin")) {
      file.name.insert(0, weights_folder);
    } else if (file.name.ends_with(".c") || file.name.ends_with(".h")) {
      file.name.insert(0, file.name == shared.name + ".h" ? header_folder : "src/");
    } else {
      continue;
    }
    result.push_back(std::move(file));
  }
  return result;
}

std::vector<std::string> PackageContents::sources() const {
  std::vector<std::string> paths;
  for (const OutputFile& file : firmware.files) {
    if (file.name.ends_with(".c")) paths.push_back("src/" + file.name);
  }
  return paths;
}

std::string plain_text(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  std::string plain(text.substr(0, kLongest));
  std::ranges::replace_if(
      plain,
      [](unsigned char c) { return std::isalnum(c) == 0 && c != ' ' && c != '.' && c != '-'; },
      '_');
  return plain;
}

std::string error_if(const std::string& condition, const std::string& message) {
  return cat("#if ", condition, "\n#error \"", message, "\"\n#endif\n");
}

std::string place_arena(const MemoryBlock& block, const std::string& section) {
  return cat("#define ", block.macro, "_ATTRIBUTES \\\n  __attribute__((section(", section,
             "), aligned(", block.macro, "_ALIGNMENT)))\n");
}

void refuse_section(const MemoryBlock& block, const std::string& ecosystem,
                    const std::string& known) {
  const Memory& memory = block.region.memory;
  throw TargetError("the plan uses the memory ", in_quotes(memory.name), ", whose section ",
                    in_quotes(memory.section), " ", ecosystem, " cannot place; it knows ", known,
                    ". Use a profile whose memories have no section, such as the core's with "
                    "--budget, or pass the arenas yourself with --caller-arena.");
}

}  // namespace toolkit
