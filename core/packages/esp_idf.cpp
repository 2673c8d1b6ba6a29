#include "core/packages/esp_idf.hpp"

#include "core/base/error.hpp"
#include "core/emit/copy_writer.hpp"
#include "core/firmware/arenas.hpp"

namespace toolkit {
namespace {

/// Without that option, ESP-IDF would quietly put the arena in internal RAM.
std::string external_ram_settings(const PackageContents& contents) {
  std::string text;
  for (const MemoryBlock* block : contents.placed) {
    if (arena_section(block->region.memory) != ".bss.ext_ram.bss")
      refuse_section(*block, "an ESP-IDF component", "only .ext_ram.bss, for PSRAM");
    text += cat("#ifndef ", block->macro, "_ATTRIBUTES\n#include \"sdkconfig.h\"\n",
                error_if("!defined(CONFIG_SPIRAM_ALLOW_BSS_SEG_EXTERNAL_MEMORY)",
                         cat(contents.shared.name, " has an arena in PSRAM: set CONFIG_SPIRAM and ",
                             "CONFIG_SPIRAM_ALLOW_BSS_SEG_EXTERNAL_MEMORY")),
                place_arena(*block, cat("\".ext_ram.bss.", block->address, "\"")), "#endif\n\n");
  }
  return text;
}

/// Returns the functions that the application must or may define.
std::vector<std::string> application_functions(const PackageContents& contents) {
  std::vector<std::string> functions(contents.firmware.functions.begin(),
                                     contents.firmware.functions.end());
  const auto copies = [](const ModelInterface& model) {
    return uses_copy_hooks(model.plan().program);
  };
  if (std::ranges::any_of(contents.models, copies)) {
    functions.push_back(contents.shared.name + "_copy_start");
    functions.push_back(contents.shared.name + "_copy_wait");
  }
  return functions;
}

std::string component_cmake(const PackageContents& contents) {
  std::string text = cat("# ", contents.mark(), "\nidf_component_register(\n  SRCS \"",
                         join(contents.sources(), "\" \""), "\"\n  INCLUDE_DIRS \"include\"");
  for (const std::string& library : contents.firmware.libraries)
    text += cat("\n  PRIV_REQUIRES \"", plain_text(library), "\"");
  text += ")\n\n# Clang lets a project's -ffp-contract=fast override the source's pragma.\n";
  text += "target_compile_options(${COMPONENT_LIB} PRIVATE -ffp-contract=off)\n";
  for (const std::string& function : application_functions(contents)) {
    text += cat("# The linker must take yours from a component that it reads before this one.\n",
                "target_link_libraries(${COMPONENT_LIB} INTERFACE \"-u ", function, "\")\n");
  }
  return text;
}

/// It lists no `targets`: kernels for RISC-V fall back to C on Xtensa.
std::string component_manifest(const PackageContents& contents) {
  return cat("# ", contents.mark(), "\nversion: \"", kPackageVersion, "\"\ndescription: \"",
             contents.description(), "\"\ndependencies:\n  idf: \">=5.1\"\n");
}

}  // namespace

void lay_out_for_esp_idf(const PackageContents& contents, Firmware& firmware) {
  if (contents.needs_cortex_m() || contents.extension == CoreExtension::riscv_vector) {
    throw TargetError("no chip of ESP-IDF runs the kernels of ", printable(contents.profile().name),
                      "; use the profile esp32-c3, esp32-s3, riscv32 or mcu");
  }
  firmware.files = contents.files("include/", "", external_ram_settings(contents));
  firmware.files.push_back({"CMakeLists.txt", component_cmake(contents)});
  firmware.files.push_back({"idf_component.yml", component_manifest(contents)});
  firmware.usage = cat("Put the folder in your project's components/, and include ",
                       contents.shared.name, ".h. The component has the folder's name.\n");
  for (const std::string& library : firmware.libraries)
    firmware.usage += cat("It needs your component ", plain_text(library), ".\n");
}

}  // namespace toolkit
