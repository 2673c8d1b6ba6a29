// Runs code that may crash or hang, such as a stranger's plugin, in a copy of this process.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace toolkit {

struct ChildOutcome {
  std::vector<std::string> messages;
  /// Empty if the body returned; else "crashed (Segmentation fault)" or the like.
  std::string accident;
};

/// The child is killed once it has sent nothing for `seconds`. What it prints goes to standard
/// error. No other thread may be running.
ChildOutcome run_in_child(const std::function<void()>& body, double seconds);

/// For the body, or its signal handler. The text holds no NUL, and is not empty.
void send_to_parent(std::string_view message);
/// Likewise; ends the child as if the body had returned.
[[noreturn]] void leave_child();

}  // namespace toolkit
