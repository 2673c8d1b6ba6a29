#pragma once

#include "api/python/python_console.hpp"
#include "apps/commands/command.hpp"
#include "core/base/lent_files.hpp"
#include "toolkit/session.hpp"

namespace toolkit {

/// One call of a Python function. After the action "session" it lives on, and holds the session.
class PythonCall {
 public:
  /// The kinds are "operand", "switch", "off", "value", "file", "package" and "input".
  void add(std::string_view kind, const std::string& name, std::string_view data);
  /// The action is a command's name, "session" or "save".
  void run(std::string_view action, GiveResult receiver);
  /// Any thread may call this.
  void stop() { console_.is_stopped = true; }

  Session& session() { return session_.value(); }
  void invoke();

  std::string error;

 private:
  void check_flags(const Command& command) const;
  void run_as(const Command& command);
  void open_session();
  void save() const;

  PythonConsole console_;
  Arguments arguments_;
  std::vector<std::string> switches_;
  std::vector<std::string> turned_off_;
  LentFiles::Contents files_;
  std::optional<Session> session_;
};

}  // namespace toolkit
