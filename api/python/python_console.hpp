#pragma once

#include <atomic>
#include <sstream>

#include "apps/commands/console.hpp"

namespace toolkit {

/// Python gets each result as a kind and bytes, which last only for the call.
using GiveResult = void (*)(const char* kind, const char* data, std::size_t size);

/// Prints nothing, and hands all to Python. It starts no child process and sets no signal handler.
class PythonConsole final : public Console {
 public:
  GiveResult receiver = nullptr;
  std::vector<std::string> package_folders;  // Installed packages keep their plugins in these.
  std::vector<std::string> inputs;           // Python names them when it is given "tensors".
  bool with_prepared_values = false;
  std::atomic<bool> is_stopped = false;

  void give(const char* kind, std::string_view data) const;
  /// Gives the names, types and shapes of the plan's inputs and outputs, as JSON.
  void give_tensors(const Plan& plan) const;
  std::string printed() const { return printed_.str(); }

  std::ostream& out() override { return printed_; }
  void warn(const std::vector<std::string>& warnings) override;
  PluginCatalog plugins(const Arguments& arguments) override;
  std::vector<std::string> input_files(const Arguments& arguments, const Plan& plan) override;
  void offer_plan(const PlannedFile& file, const std::string& model_name) override;
  void offer(const char* kind, const std::function<std::string()>& make) override;
  void throw_if_stopped() override;

 private:
  PlannedFile search(ModelFile model, Request request) override;

  std::ostringstream printed_;
};

}  // namespace toolkit
