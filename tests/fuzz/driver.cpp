// libFuzzer's entry points. TOOLKIT_FUZZ_TARGET names the target, TOOLKIT_FUZZ_SEEDS the folder
// that seeds.py wrote.
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <set>

#include "core/base/error.hpp"
#include "core/driver/installation.hpp"
#include "core/formats/reading/read_model.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace toolkit::fuzz {
namespace {

/// libFuzzer's own timeout goes by the clock, so a busy machine would trip it.
constexpr time_t kCpuSecondsForOneInput = 20;

const FuzzTarget* chosen_target = nullptr;

std::string setting(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr) throw UsageError(variable, " is not set; see scripts/fuzz.sh");
  return value;
}

void report_hang(int /*signal*/) {
  constexpr std::string_view kMessage = "Finding: one input takes too much CPU time\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::abort();
}

void limit_cpu_time(time_t seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

Fixtures load_fixtures() {
  const PluginCatalog plugins = find_plugins({});
  Fixtures loaded{plugins, reference_target(plugins)};
  for (const char* name : {"mcu", "cortex-m0plus", "cortex-m4", "cortex-m55"}) {
    loaded.profiles.push_back(load_profile(name, shipped_profile_folder()));
  }
  const std::filesystem::directory_iterator bases(setting("TOOLKIT_FUZZ_SEEDS") + "/bases");
  for (const auto& path : std::set<std::filesystem::path>(begin(bases), end(bases))) {
    loaded.models.push_back(read_model(path));
  }
  return loaded;
}

void choose_target() {
  const std::string name = setting("TOOLKIT_FUZZ_TARGET");
  const auto targets = fuzz_targets();
  const auto found = std::ranges::find(targets, name, &FuzzTarget::name);
  if (found == targets.end()) throw UsageError("there is no fuzz target ", in_quotes(name));
  chosen_target = &*found;
}

void feed_target(const Bytes& input) {
  try {
    chosen_target->feed(input);
  } catch (const InputError& error) {
    check_is_plain_text(error.what());
  } catch (const UsageError& error) {
    check_is_plain_text(error.what());
  } catch (const TargetError& error) {
    check_is_plain_text(error.what());
  }
}

}  // namespace

const Fixtures& fixtures() {
  // Never destroyed: libFuzzer reads the plugins' counters until the process ends.
  static const auto* const loaded = new Fixtures(load_fixtures());
  return *loaded;
}

}  // namespace toolkit::fuzz

#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  toolkit::fuzz::choose_target();
  toolkit::fuzz::fixtures();
  std::signal(SIGVTALRM, toolkit::fuzz::report_hang);
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  const auto mutate = seed % 4 != 0 ? toolkit::fuzz::chosen_target->mutate : nullptr;
  const auto mutant = mutate ? mutate(toolkit::Bytes({data, data + size}), seed) : std::nullopt;
  if (!mutant || mutant->size() > room) return LLVMFuzzerMutate(data, size, room);
  std::ranges::copy(*mutant, data);
  return mutant->size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  toolkit::fuzz::limit_cpu_time(toolkit::fuzz::kCpuSecondsForOneInput);
  toolkit::fuzz::feed_target(toolkit::Bytes({data, data + size}));
  toolkit::fuzz::limit_cpu_time(0);
  return 0;
}

#pragma GCC visibility pop
