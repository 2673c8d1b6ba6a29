// This says whose instruction timings a profile's cycles are counted in.
#pragma once

#include <optional>
#include <string>

#include "core/target/profile.hpp"

namespace toolkit {

enum class TimedCore { m0plus, m3, m4, m55, rv32, rv32_vector };

constexpr bool is_riscv(TimedCore core) {
  return core == TimedCore::rv32 || core == TimedCore::rv32_vector;
}

/// Returns text such as "cortex-m4".
const char* name_of(TimedCore core);

/// It is empty for a core whose timings Toolkit does not have.
std::optional<TimedCore> timed_core(const Profile& profile);

/// Returns the length of the vectors that a RISC-V core is measured with: what the "zvl256b" or the
/// like in its name says, within the emulator's 128 to 1,024 bits. It is 0 for any other core.
int vector_bits(const Profile& profile);

/// Returns text such as "timed as a cortex-m4" if the timings are not those of the core that the
/// profile names, and else "".
std::string timing_note(const Profile& profile);

}  // namespace toolkit
