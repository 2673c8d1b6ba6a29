#include "core/packages/arduino.hpp"

#include "core/base/error.hpp"
#include "core/firmware/arenas.hpp"
#include "core/packages/sketch.hpp"

namespace toolkit {
namespace {

constexpr const char* kOnTeensy4 = "(defined(TEENSYDUINO) && defined(__IMXRT1062__))";

/// These cores have boards with a Cortex-M4 or above. Teensy's calls itself avr.
constexpr const char* kCortexMArchitectures =
    "mbed,mbed_edge,mbed_giga,mbed_nano,mbed_nicla,mbed_opta,mbed_portenta,apollo3,avr,nrf52,"
    "renesas_portenta,renesas_uno,rp2040,samd,silabs,stm32,zephyr";
constexpr const char* kCortexMPlatforms =
    R"(["atmelsam", "nordicnrf52", "nxpimxrt", "raspberrypi", "renesas-ra", "siliconlabsefm32", )"
    R"("ststm32", "teensy"])";

/// A library cannot add to a linker script, so only the sections that a core has can be used.
std::string teensy_section(const MemoryBlock& block) {
  const std::string section = arena_section(block.region.memory);
  if (section == ".bss.ocram" || section == ".bss.dmabuffers") return "\".dmabuffers\"";
  if (section == ".bss.externalram") return "\".externalram\"";
  refuse_section(block, "Arduino", "only Teensy 4's .dmabuffers and .externalram");
}

std::string arduino_settings(const PackageContents& contents) {
  const std::string constants = contents.shared.macro + "_CONSTANT_ATTRIBUTES";
  std::string text = cat("/* Teensy 4 copies ordinary constants into RAM. */\n#if ", kOnTeensy4,
                         " && !defined(", constants, ")\n#define ", constants,
                         "(alignment) \\\n  __attribute__((section(\".progmem.",
                         contents.shared.name, "\"), aligned(alignment)))\n#endif\n");
  for (const MemoryBlock* block : contents.placed) {
    text += cat("#ifndef ", block->macro, "_ATTRIBUTES\n",
                error_if(cat("!", kOnTeensy4), cat(contents.shared.name, " uses the memory ",
                                                   plain_text(block->region.memory.name),
                                                   " of a Teensy 4: emit it again for this board")),
                place_arena(*block, teensy_section(*block)), "#endif\n");
  }
  return text + "\n";
}

/// The specification requires a URL, and these files have none.
std::string library_properties(const PackageContents& contents) {
  const std::string& name = contents.shared.name;
  return cat("# ", contents.mark(), "\nname=", name, "\nversion=", kPackageVersion,
             "\nauthor=Toolkit\nmaintainer=Toolkit\nsentence=", contents.description(),
             ".\nparagraph=It needs no interpreter and no heap.\ncategory=Data Processing\n",
             "url=https://example.com/\narchitectures=",
             contents.needs_cortex_m() ? kCortexMArchitectures : "*", "\nincludes=", name, ".h\n");
}

/// JSON has no comments, and the mark must be in the first line.
std::string library_json(const PackageContents& contents) {
  const std::string& name = contents.shared.name;
  return cat(R"({ "$comment": ")", contents.mark(), "\",\n  \"name\": \"", name,
             "\",\n  \"version\": \"", kPackageVersion, "\",\n  \"description\": \"",
             contents.description(), "\",\n  \"headers\": \"", name,
             ".h\",\n  \"frameworks\": \"*\",\n  \"platforms\": ",
             contents.needs_cortex_m() ? kCortexMPlatforms : "\"*\"", "\n}\n");
}

std::string keywords(const PackageContents& contents) {
  std::string text = cat("# ", contents.mark(), "\n");
  for (const ModelInterface& model : contents.models) {
    for (const char* function : {"_invoke", "_reset", "_input", "_output"})
      text += cat(model.model.name, function, "\tKEYWORD2\n");
    if (model.workload().hop) text += cat(model.model.name, "_push\tKEYWORD2\n");
  }
  return cat(text, contents.shared.macro, "_OK\tLITERAL1\n");
}

}  // namespace

void lay_out_for_arduino(const PackageContents& contents, Firmware& firmware) {
  if (needs_aligned_access(contents.profile())) {
    throw TargetError("a memory of ", printable(contents.profile().name),
                      " faults on unaligned access, which needs compiler flags that an Arduino "
                      "library cannot set; leave that memory out of the profile");
  }
  const std::string& name = contents.shared.name;
  firmware.files = contents.files("src/", "extras/", arduino_settings(contents));
  for (OutputFile& file : firmware.files) {
    if (file.name != cat("src/", name, "_cycles.c")) continue;
    file.content.insert(file.content.find('\n') + 1,
                        cat("#define ", contents.shared.macro, "_PRINT ", name, "_print\n"));
  }
  firmware.files.push_back({"library.properties", library_properties(contents)});
  firmware.files.push_back({"library.json", library_json(contents)});
  firmware.files.push_back({"keywords.txt", keywords(contents)});
  firmware.files.push_back({kSketchPath, example_sketch(contents)});

  firmware.usage =
      cat("Put the folder in your sketchbook's libraries/, or in PlatformIO's lib/, and ",
          "include ", name, ".h.\nStart from ", kSketchPath, ".\n");
  for (const std::string& library : firmware.libraries) {
    firmware.usage += cat("It needs ", printable(library),
                          ": put its headers and sources in a library of their own beside it.\n");
    for (const std::string& file : firmware.library_files[library])
      firmware.usage += cat("  ", printable(file), "\n");
  }
}

}  // namespace toolkit
