#include "core/measure/board.hpp"

#include <cstring>
#include <map>
#include <set>

#include "core/base/error.hpp"
#include "core/driver/installation.hpp"
#include "core/measure/image.hpp"

namespace toolkit {
namespace {

using Words = std::vector<std::string>;

/// The usual linker scripts all have room for so much, beside the rig and the parameters.
constexpr std::uint64_t kUsualConstants = 15'000'000;
constexpr std::uint64_t kUsualRam = 3'000'000;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Board usual_arm_board(TimedCore core) {
  const Words flags{"-mthumb", cat("-mcpu=", name_of(core))};
  if (core == TimedCore::m55)
    return {flags + Words{"-mfloat-abi=hard"}, "mps3-an547", "mps3-an547.ld"};
  if (core == TimedCore::m4) {
    return {flags + Words{"-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"}, "mps2-an386", "mps2-an386.ld"};
  }
  return {flags + Words{"-mfloat-abi=soft"}, "mps2-an385", "mps2-an386.ld"};
}

Board arm_board(const Profile& profile, TimedCore core, bool is_large) {
  Board board = usual_arm_board(core);
  if (is_large) {
    board.machine = "mps3-an547";  // A Cortex-M55 runs the code of the others too.
    board.linker_script = "mps3-an547-large.ld";
  }
  if (needs_aligned_access(profile))
    board.compiler_flags = board.compiler_flags + Words{"-mno-unaligned-access", "-ffreestanding"};
  return board;
}

/// QEMU 7.2 has no Zve32x. Its Zve32f is that with floats, which fault while the rig leaves them
/// off. It sets the elements that an instruction may spoil to ones, so that relying on them shows.
Board riscv_board(const Profile& profile) {
  const int bits = vector_bits(profile);
  const std::string vectors =
      cat("Zve32f=true,elen=32,vlen=", bits, ",rvv_ta_all_1s=true,rvv_ma_all_1s=true");
  return {.compiler_flags = {bits == 0 ? "-march=rv32imc" : "-march=rv32imc_zicsr_zve32x",
                             "-mabi=ilp32", "--specs=picolibc.specs"},
          .machine = "virt",
          .linker_script = "virt.ld",
          .emulator_flags = {"-bios", "none", "-m", "1G", "-cpu",
                             bits == 0 ? "rv32" : "rv32," + vectors}};
}

/// Gives the rig's BANK each name that the emitted fragment uses and the rig does not have.
std::string region_aliases(const Firmware& firmware) {
  std::set<std::string> known{"CODE", "CONSTANTS", "RAM", "BANK"};
  std::string text;
  for (const std::string& region : firmware.linker_regions) {
    if (known.insert(region).second) text += cat("REGION_ALIAS(\"", region, "\", BANK)\n");
  }
  return text;
}

/// In a value of QEMU's options, a comma is written twice.
std::string qemu_value(const std::string& text) {
  std::string value;
  for (const char c : text) value.append(c == ',' ? 2 : 1, c);
  return value;
}

}  // namespace

Board board_for(const Profile& profile, TimedCore core, std::uint64_t bytes_of_constants,
                std::uint64_t bytes_of_ram) {
  const bool is_large = bytes_of_constants > kUsualConstants || bytes_of_ram > kUsualRam;
  Board board = is_riscv(core) ? riscv_board(profile) : arm_board(profile, core, is_large);
  board.core = core;
  // Steps that do the same keep a function each, by which their cycles are told apart.
  board.compiler_flags = board.compiler_flags + Words{"-std=c99",        "-O2",
                                                      "-DNDEBUG",        "-ffunction-sections",
                                                      "-fdata-sections", "-fno-ipa-icf-functions",
                                                      "-fstack-usage"};
  return board;
}

void build_image(const BuildFolder& folder, const Board& board, const Firmware& firmware,
                 const std::string& harness, const Words& library) {
  const std::map<std::string, std::string> rig{
#include "rig_files.inc"
  };
  for (const auto& [name, content] : rig) folder.write(name, content);
  folder.write("net_weights.bin", "");
  for (const auto& [name, content] : firmware.files) folder.write(name, content);
  folder.write("regions.ld", region_aliases(firmware));
  folder.write("rig_main.c", harness);
  const auto compile = [&](const Words& arguments, const char* failure) {
    folder.run(toolchain_for(board.core).compiler, board.compiler_flags + arguments, failure);
  };
  const std::string start_up = is_riscv(board.core) ? "riscv" : "core";
  compile({"-Os", "-ffreestanding", "-c", start_up + ".S", "rig.c", "rig_main.c"},
          "the rig does not compile");
  constexpr const char* kFailure = "the emitted C does not build";
  Words model{"net.c", "--specs=nano.specs"};
  if (is_riscv(board.core)) {
    // GCC 12 finds its libraries only for an instruction set without vectors.
    compile(Words{"-c", "net.c"} + library, kFailure);
    model = {"net.o", "-march=rv32imc"};
  }
  compile(Words{start_up + ".o", "rig.o", "rig_main.o"} + model + library +
              Words{"-T", board.linker_script, "-nostartfiles",
                    "-Wl,--gc-sections,--emit-relocs,-Map=image.map", "-lm", "-o", kImageFile},
          kFailure);
}

Words emulator_command(const Board& board, const std::string& qemu_plugin) {
  const std::filesystem::path plugin =
      installed_prefix() / cat("lib/toolkit/qemu-", qemu_plugin, ".so");
  return Words{path_of(toolchain_for(board.core).emulator).string()} + board.emulator_flags +
         Words{"-machine",
               board.machine,
               "-nic",
               "none",
               "-display",
               "none",
               "-serial",
               "none",
               "-monitor",
               "none",
               "-semihosting-config",
               "enable=on,target=native",
               "-plugin",
               "file=" + qemu_value(plugin.string()),
               "-kernel",
               kImageFile};
}

BoardRun run_image(const BuildFolder& folder, const Board& board, const std::string& input) {
  folder.write("input", input);
  const Words command = emulator_command(board, "counter");
  folder.run(toolchain_for(board.core).emulator, {command.begin() + 1, command.end()},
             "the run on the emulator failed");

  struct Record {  // rig_measure writes it.
    std::uint32_t ticks, centiseconds, stack_bytes, traced_steps;
  } record{};
  BoardRun run{folder.read("output")};
  const std::string report = folder.read("report");
  for (std::size_t at = 0; at + sizeof record <= report.size(); at += sizeof record) {
    std::memcpy(&record, &report[at], sizeof record);
    run.stack_bytes = std::max<std::uint64_t>(run.stack_bytes, record.stack_bytes);
  }
  return run;
}

}  // namespace toolkit
