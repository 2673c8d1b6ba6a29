#include "core/target/core_timing.hpp"

#include <algorithm>
#include <array>

#include "toolkit/cores/riscv.hpp"

namespace toolkit {
namespace {

/// Returns the profile's `core`. A 32-bit profile that names none is taken for a Cortex-M55 if a
/// plugin has the option `mve` set, and else for a Cortex-M4.
std::string core_of(const Profile& profile) {
  if (!profile.core.empty() || profile.pointer_bits != 32) return profile.core;
  const bool has_helium = std::ranges::any_of(profile.plugins, [](const PluginUse& use) {
    const auto option = use.options.find("mve");
    return option != use.options.end() && option->second == PluginOption(true);
  });
  return name_of(has_helium ? TimedCore::m55 : TimedCore::m4);
}

}  // namespace

const char* name_of(TimedCore core) {
  constexpr std::array kNames{"cortex-m0plus", "cortex-m3", "cortex-m4",
                              "cortex-m55",    "rv32imc",   "rv32imc_zve32x"};
  return kNames.at(static_cast<std::size_t>(core));
}

std::optional<TimedCore> timed_core(const Profile& profile) {
  const std::string core = core_of(profile);
  if (core == "cortex-m0" || core == "cortex-m0plus") return TimedCore::m0plus;
  if (core == "cortex-m3") return TimedCore::m3;
  if (core == "cortex-m4" || core == "cortex-m33" || core == "cortex-m7") return TimedCore::m4;
  if (core == "cortex-m55" || core == "cortex-m85") return TimedCore::m55;
  if (!sdk::is_rv32imc(core)) return {};
  return sdk::has_riscv_vectors(core) ? TimedCore::rv32_vector : TimedCore::rv32;
}

int vector_bits(const Profile& profile) {
  return timed_core(profile) == TimedCore::rv32_vector ? sdk::riscv_vector_bits(profile.core) : 0;
}

std::string timing_note(const Profile& profile) {
  const std::optional<TimedCore> core = timed_core(profile);
  return core && profile.core != name_of(*core) ? std::string("timed as a ") + name_of(*core) : "";
}

}  // namespace toolkit
