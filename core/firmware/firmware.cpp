#include "core/firmware/firmware.hpp"

#include "core/base/error.hpp"
#include "core/emit/copy_writer.hpp"
#include "core/emit/device_starts.hpp"
#include "core/emit/entry_points.hpp"
#include "core/emit/function_calls.hpp"
#include "core/emit/model_source.hpp"
#include "core/emit/probes.hpp"
#include "core/firmware/aligned_access.hpp"
#include "core/firmware/arenas.hpp"
#include "core/firmware/copy_hooks.hpp"
#include "core/firmware/cycles_main.hpp"
#include "core/firmware/footprint.hpp"
#include "core/firmware/header.hpp"
#include "core/firmware/self_test.hpp"
#include "toolkit/support/kernel_sources.hpp"

namespace toolkit {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStandardIncludes =
    "#include <stddef.h>\n#include <stdint.h>\n#include <string.h>\n\n";

/// It comes before all functions: GCC inlines none into another that has other options.
constexpr const char* kNoContraction =
    R"(/* Fused multiply-adds would change float results. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif

)";

constexpr const char* kAsCpp =
    R"(/* As in C, members without an initialiser are meant to be zero. */
#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif

)";

/// A header of one of these names would hide the C library's.
constexpr std::string_view kStandardHeaders =
    " alloca assert complex ctype endian errno features fenv float inttypes iso646 limits locale "
    "malloc math memory newlib setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio "
    "stdlib string strings tgmath threads time uchar unistd wchar wctype ";

constexpr std::string_view kCMakeTargets =
    " all clean edit_cache help install package package_source preinstall rebuild_cache test ";

/// Returns a macro that the firmware's build may define for itself.
std::string overridable(const std::string& name, const std::string& definition) {
  return cat("#ifndef ", name, "\n#define ", name, definition, "\n#endif\n");
}

std::string constant_attributes(const SharedInterface& shared) {
  return overridable(shared.macro + "_CONSTANT_ATTRIBUTES",
                     "(alignment) __attribute__((aligned(alignment)))") +
         "\n";
}

std::string cmake_lists(const std::string& name, const std::vector<OutputFile>& files,
                        bool has_fragment, const Supplies& supplies) {
  std::string sources;
  for (const OutputFile& file : files) {
    if (file.name.ends_with(".c")) sources += " " + file.name;
  }
  std::string text =
      cat("cmake_minimum_required(VERSION 3.13...3.25)\nproject(", name, " LANGUAGES C)\n\n",
          "add_library(", name, " STATIC", sources, ")\n", "target_include_directories(", name,
          " PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})\n", "target_compile_features(", name,
          " PRIVATE c_std_99)\n",
          "# Clang lets a project's -ffp-contract=fast override the source's pragma.\n",
          "target_compile_options(", name,
          " PRIVATE $<$<C_COMPILER_ID:GNU,Clang,ARMClang>:-ffp-contract=off>)\n",
          "target_link_libraries(", name, " PRIVATE $<$<C_COMPILER_ID:GNU,Clang>:m>)\n");
  if (has_fragment) {
    text += cat("# Your linker script says: INCLUDE ", name, ".ld\n", "target_link_directories(",
                name, " INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})\n");
  }
  for (const std::string& library : supplies.libraries) {
    text +=
        cat("# Your firmware supplies this library, as a target or by its own flags.\n",
            "target_link_libraries(", name, " PRIVATE $<TARGET_NAME_IF_EXISTS:", library, ">)\n");
  }
  return text;
}

}  // namespace

Firmware emit_firmware(const std::vector<FirmwareModel>& models, const Target& target,
                       const FirmwareOptions& options) {
  const SharedInterface shared(models, options);
  const std::string& name = shared.name;
  const std::string attributes = shared.macro + "_CONSTANT_ATTRIBUTES";
  Supplies supplies{{name, attributes}};
  // The host's copy comes first, since a plugin may have been built with an older one.
  const plugins::SourceFile ring = plugins::ring_source();
  supplies.add_support(ring.name, ring.text);
  std::vector<ModelInterface> interfaces;
  std::string functions = define_device_starts(shared, target, supplies);
  for (const FirmwareModel& model : models) {
    interfaces.emplace_back(shared, model, interfaces.size());
    functions += with_context(printable(model.file),
                              [&] { return model_source(interfaces.back(), target, supplies); });
  }
  check_storage(target.profile(), supplies.stored_weights.size());
  const auto copies = [](const FirmwareModel& model) {
    return uses_copy_hooks(model.plan->program);
  };
  if (std::ranges::any_of(models, copies))
    functions.insert(0, default_copy_hooks(shared, target.profile()));
  const std::string constants = supplies.constants.define_for(supplies.support + functions);

  const Arenas arenas = define_arenas(shared, functions);
  const bool has_fragment = !arenas.linker_regions.empty();

  const std::string mark =
      cat(kEmittedMark, " for the profile ", c_word(target.profile().name), ". Do not edit.");
  Firmware firmware{.footprint = footprint_of(interfaces, target),
                    .libraries = {supplies.libraries.begin(), supplies.libraries.end()},
                    .library_files = supplies.library_files,
                    .linker_regions = arenas.linker_regions,
                    .flag_bytes = shared.flag_bytes,
                    .keeps_inputs = std::ranges::all_of(interfaces, &ModelInterface::keeps_inputs)};
  if (models.front().plan->workload.rules.external_scratch)
    firmware.external_scratch_bytes = shared.blocks.back().region.bytes;
  firmware.functions = functions_of(models);
  const auto add = [&](const char* suffix, const std::string& text) {
    check_names_are_free(firmware.functions, text);
    firmware.files.push_back({name + suffix, c_comment(mark) + text});
  };
  const bool self_test = models.front().self_test.has_value();
  const std::string includes = cat("#include \"", name, ".h\"\n\n", kStandardIncludes,
                                   aligned_access_prelude(target.profile()));
  const std::string probes = self_test ? probe_declarations(interfaces) : "";
  add(".h", firmware_header(shared, interfaces, firmware.functions, options.cycles_main));
  add(".c", cat(kNoContraction, kAsCpp, includes, "#include \"", name,
                "_constants.h\"\n#include \"", name, "_kernels.h\"\n\n", source_prelude(shared),
                probes, arenas.definitions, entry_point_helpers(functions), functions));
  if (has_fragment) add(".ld", arenas.linker_fragment);
  const std::string part = c_comment(cat("Part of ", name, ".c: include it nowhere else.")) + "\n";
  add("_constants.h", part + constant_attributes(shared) + constants);
  add("_kernels.h", part + supplies.support);

  if (!supplies.stored_weights.empty())
    firmware.files.push_back({name + "_weights.bin", supplies.stored_weights});

  if (self_test) {
    ConstantPool known(name, attributes);
    const std::string tests = self_test_functions(interfaces, known);
    add("_self_test.c", cat(includes, ring.text, "\n", probes, constant_attributes(shared),
                            known.define_for(tests), tests));
  }
  if (options.cycles_main)
    add("_cycles.c",
        cat("#include \"", name, ".h\"\n\n", cycles_main(interfaces, !options.sdk_has_main)));
  firmware.files.push_back(
      {"CMakeLists.txt",
       cat("# ", mark, "\n", cmake_lists(name, firmware.files, has_fragment, supplies),
           aligned_access_cmake(target.profile(), name))});
  return firmware;
}

std::string firmware_name_for(const fs::path& model) {
  std::string name = lowercase(c_word(model.stem().string()));
  if (firmware_name_fault(name) != nullptr) name = c_word("model_" + name);
  return name;
}

const char* firmware_name_fault(const std::string& name) {
  if (name.empty() || name != c_word(name) || std::isalpha(name.front()) == 0) {
    return "it must start with a letter, and hold only letters, digits and single underscores "
           "between them";
  }
  const std::string lower = lowercase(name);
  if (kStandardHeaders.find(" " + lower + " ") != std::string_view::npos)
    return "the C library has a header of that name";
  if (lower == "m" || lower == "c") return "the C library has that name for the linker";
  if (kCMakeTargets.find(" " + name + " ") != std::string_view::npos)
    return "CMake keeps that name for a target of its own";
  const std::string prefix = lower.substr(0, lower.find('_'));
  if (prefix == "tk" || prefix == "tkp" || prefix == "tkr" || prefix == "tkt")
    return "the emitted code keeps that prefix for itself";
  return nullptr;
}

}  // namespace toolkit
