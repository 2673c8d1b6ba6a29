#include "core/packages/zephyr.hpp"

#include "core/base/text.hpp"

namespace toolkit {
namespace {

/// The prefix keeps it apart from Zephyr's own modules, libraries and options.
std::string module_name(const PackageContents& contents) {
  return "toolkit_" + contents.shared.name;
}

std::string module_option(const PackageContents& contents) {
  return uppercase(module_name(contents));
}

/// Returns the `chosen` property that names the memory's node, as C spells it.
std::string chosen_token(const MemoryBlock& block) {
  const std::string word = lowercase(c_word(block.region.memory.name));
  return "toolkit_" + (word.empty() ? block.word : word);
}

std::string chosen_property(const MemoryBlock& block) {
  std::string property = chosen_token(block);
  property[property.find('_')] = ',';
  std::ranges::replace(property, '_', '-');
  return property;
}

/// Zephyr makes a section for each node that has a zephyr,memory-region.
std::string devicetree_settings(const PackageContents& contents) {
  if (contents.placed.empty()) return "";
  std::string text =
      "#include <zephyr/devicetree.h>\n#include <zephyr/linker/devicetree_regions.h>\n\n";
  for (const MemoryBlock* block : contents.placed) {
    const std::string node = cat("DT_CHOSEN(", chosen_token(*block), ")");
    const std::string property = chosen_property(*block);
    text += cat(
        "#if defined(", block->macro, "_ATTRIBUTES)\n#elif !DT_HAS_CHOSEN(", chosen_token(*block),
        ")\n#error \"", contents.shared.name, " needs a memory: add chosen { ", property,
        " = &NODE; } to the devicetree\"\n#elif DT_SAME_NODE(", node,
        ", DT_CHOSEN(zephyr_sram))\n#define ", block->macro, "_ATTRIBUTES __attribute__((aligned(",
        block->macro, "_ALIGNMENT)))\n#elif DT_NODE_HAS_PROP(", node, ", zephyr_memory_region)\n",
        place_arena(*block, cat("LINKER_DT_NODE_REGION_NAME(", node, ")")),
        "#else\n#error \"The node of ", property,
        " must be that of zephyr,sram, or have a zephyr,memory-region\"\n#endif\n\n");
  }
  return text;
}

/// Zephyr has an option for each of CMSIS-NN's folders, such as Source/SoftmaxFunctions.
std::set<std::string> cmsis_nn_options(const Firmware& firmware) {
  std::set<std::string> options;
  const auto files = firmware.library_files.find("cmsis-nn");
  if (files == firmware.library_files.end()) return options;
  for (const std::string& file : files->second) {
    const std::string folder = std::filesystem::path(file).parent_path().filename().string();
    options.insert("CMSIS_NN_" + uppercase(c_word(folder.substr(0, folder.rfind("Functions")))));
  }
  return options;
}

std::string module_kconfig(const PackageContents& contents) {
  std::string text = cat("# ", contents.mark(), "\n\nconfig ", module_option(contents),
                         "\n\tbool \"", contents.description(), "\"\n");
  if (contents.needs_cortex_m()) text += "\tdepends on CPU_CORTEX_M\n";
  // Helium shares the FPU's registers, and the soft-float ABI turns it off.
  if (contents.extension == CoreExtension::helium)
    text += "\tselect FPU if CPU_HAS_FPU\n\tselect FPU_SHARING if CPU_HAS_FPU\n";
  if (contents.needs_math) text += "\tselect REQUIRES_FULL_LIBC\n";
  if (std::ranges::count(contents.firmware.libraries, "cmsis-nn") != 0)
    text += "\tselect CMSIS_NN\n";
  for (const std::string& option : cmsis_nn_options(contents.firmware))
    text += cat("\tselect ", option, "\n");
  return cat(text, "\thelp\n\t  Builds the model, whose API is in ", contents.shared.name, ".h.\n");
}

std::string module_cmake(const PackageContents& contents) {
  std::string body =
      cat("zephyr_include_directories(../include)\nzephyr_library_named(", module_name(contents),
          ")\nzephyr_library_sources(../", join(contents.sources(), " ../"), ")\n",
          "# Clang lets a project's -ffp-contract=fast override the source's pragma.\n",
          "zephyr_library_compile_options(",
          "$<$<C_COMPILER_ID:GNU,Clang,ARMClang>:-ffp-contract=off>)\n");
  if (needs_aligned_access(contents.profile())) {
    body +=
        "# A memory of this profile faults on unaligned access.\nif(CONFIG_ARM)\n"
        "  zephyr_library_compile_options(-mno-unaligned-access -ffreestanding)\nendif()\n";
  }
  for (const std::string& library : contents.firmware.libraries) {
    if (library == "cmsis-nn") continue;
    body += cat("target_link_libraries(", module_name(contents),
                " PRIVATE \"$<TARGET_NAME_IF_EXISTS:", plain_text(library), ">\")\n");
  }
  return cat("# ", contents.mark(), "\nif(CONFIG_", module_option(contents), ")\n", indented(body),
             "endif()\n");
}

}  // namespace

void lay_out_for_zephyr(const PackageContents& contents, Firmware& firmware) {
  firmware.files = contents.files("include/", "", devicetree_settings(contents));
  firmware.files.push_back(
      {"zephyr/module.yml", cat("# ", contents.mark(), "\nname: ", module_name(contents),
                                "\nbuild:\n  cmake: zephyr\n  kconfig: zephyr/Kconfig\n")});
  firmware.files.push_back({"zephyr/Kconfig", module_kconfig(contents)});
  firmware.files.push_back({"zephyr/CMakeLists.txt", module_cmake(contents)});

  firmware.usage = cat("Add the folder to EXTRA_ZEPHYR_MODULES, set CONFIG_",
                       module_option(contents), "=y, and include ", contents.shared.name, ".h.\n");
  for (const MemoryBlock* block : contents.placed) {
    firmware.usage +=
        cat("In the devicetree, name the node of ", printable(block->region.memory.name),
            ": chosen { ", chosen_property(*block), " = &NODE; };\n");
  }
  for (const std::string& library : firmware.libraries)
    firmware.usage += cat("Your workspace must have ", printable(library), ".\n");
}

}  // namespace toolkit
