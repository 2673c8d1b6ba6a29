#include "core/measure/build_folder.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"

namespace toolkit {
namespace {

namespace fs = std::filesystem;

/// It lists the commands that ran, and marks a folder that may be used again.
constexpr const char* kCommandLog = "toolkit-commands.txt";
constexpr std::size_t kLongestMessages = 4000;
constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP};

volatile std::sig_atomic_t caught_signal = 0;
volatile std::sig_atomic_t running_group = 0;

void stop_tool(int signal) {
  caught_signal = signal;
  if (running_group != 0) kill(-running_group, SIGTERM);
}

/// Leaves alone the signals that the caller ignores or handles, and the flags of its handlers.
void replace_handlers(void (*from)(int), void (*to)(int)) {
  for (const int signal : kEndingSignals) {
    struct sigaction current{};
    sigaction(signal, nullptr, &current);
    if (current.sa_handler == from) std::signal(signal, to);
  }
}

fs::path prepare_kept_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError(printable(path.string()), ": cannot make it: ", error.message());
  if (!fs::is_empty(path, error) && !fs::exists(path / kCommandLog, error)) {
    throw InputError(printable(path.string()),
                     ": it holds files that 'toolkit measure' did not write; name a new folder");
  }
  write_file(path / kCommandLog, "");
  return fs::absolute(path);
}

/// Returns its status. It has a process group of its own, so that its children can be stopped too.
int spawn_and_wait(std::vector<std::string> words, const fs::path& folder) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  constexpr int kAnew = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout", kAnew, 0666);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr", kAnew, 0666);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw InputError("cannot start ", printable(words[0]), ": ", std::strerror(error));

  running_group = child;
  if (caught_signal != 0) stop_tool(caught_signal);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  running_group = 0;
  return status;
}

}  // namespace

fs::path path_of(const Tool& tool) {
  const char* variable = std::getenv("PATH");
  std::istringstream entries(variable != nullptr ? variable : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    const fs::path path = fs::path(entry) / tool.program;
    std::error_code absent;
    if (fs::is_regular_file(path, absent) && access(path.c_str(), X_OK) == 0)
      return fs::absolute(path);
  }
  return {};
}

const Toolchain& toolchain_for(TimedCore core) {
  static constexpr Toolchain kArm{
      {"arm-none-eabi-gcc", "gcc-arm-none-eabi libnewlib-arm-none-eabi"},
      {"arm-none-eabi-objdump", "binutils-arm-none-eabi"},
      {"qemu-system-arm", "qemu-system-arm"}};
  static constexpr Toolchain kRiscv{
      {"riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf"},
      {"riscv64-unknown-elf-objdump", "binutils-riscv64-unknown-elf"},
      {"qemu-system-riscv32", "qemu-system-misc"}};
  return is_riscv(core) ? kRiscv : kArm;
}

void check_tools(TimedCore core) {
  const Toolchain& tools = toolchain_for(core);
  check_on_path({tools.compiler, tools.objdump, tools.emulator}, "measuring");
}

void check_on_path(const std::vector<Tool>& tools, std::string_view user) {
  std::vector<std::string> programs;
  std::vector<std::string> packages;
  for (const Tool& tool : tools) {
    if (!path_of(tool).empty()) continue;
    programs.emplace_back(tool.program);
    packages.emplace_back(tool.debian_packages);
  }
  if (programs.empty()) return;
  throw InputError(user, " needs what is not on the PATH: ", join(programs, ", "),
                   "\nOn Debian or Ubuntu: sudo apt install ", join(packages, " "));
}

BuildFolder::BuildFolder(const std::optional<fs::path>& kept)
    : path_(kept ? prepare_kept_folder(*kept) : make_temporary_folder("toolkit")),
      is_temporary_(!kept) {
  replace_handlers(SIG_DFL, stop_tool);
}

BuildFolder::~BuildFolder() {
  if (std::error_code left; is_temporary_) fs::remove_all(path_, left);
  restore_signals();
  if (caught_signal != 0) std::raise(caught_signal);
}

void BuildFolder::throw_if_interrupted() {
  if (caught_signal != 0) throw InputError("interrupted");
}

void BuildFolder::restore_signals() { replace_handlers(stop_tool, SIG_DFL); }

void BuildFolder::write(const std::string& name, std::string_view content) const {
  write_file(path_ / name, content);
}

std::string BuildFolder::read(const std::string& name) const {
  return std::string(read_file(path_ / name, limits::kRunBytes).text());
}

std::string BuildFolder::run(const Tool& tool, std::vector<std::string> arguments,
                             const std::string& failure) const {
  arguments.insert(arguments.begin(), path_of(tool).string());
  std::ofstream(path_ / kCommandLog, std::ios::app) << join(arguments, " ") << "\n";
  const int status = spawn_and_wait(std::move(arguments), path_);
  throw_if_interrupted();
  if (status == 0) return read("stdout");
  throw InputError(failure, "; ", tool.program,
                   WIFSIGNALED(status) ? cat(" was ended (", strsignal(WTERMSIG(status)), ")") : "",
                   WIFSIGNALED(status) ? ":\n" : " says:\n",
                   read("stderr").substr(0, kLongestMessages));
}

}  // namespace toolkit
