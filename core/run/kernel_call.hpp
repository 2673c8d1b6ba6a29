#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/run/storage.hpp"
#include "toolkit/execute.h"

namespace toolkit {

/// Returns a message's line for each operator whose plugin lacks an ability. `lack` follows its
/// name. Those that call a function of the user's have no plugin, and no line.
std::string operators_without(const Workload& workload, const char* lack,
                              const std::function<bool(const std::string& plugin)>& is_able);

/// This is one Call, prepared by its plugin and bound to its memory.
class KernelCall {
 public:
  /// All but `target` must outlive it. Constants must be in place.
  KernelCall(const Workload& workload, const Target& target, const Storage& storage,
             const Call& call);
  ~KernelCall();
  KernelCall(const KernelCall&) = delete;
  KernelCall& operator=(const KernelCall&) = delete;

  void invoke(RowRange rows);
  /// These end an asynchronous call. The second is for a run that has failed already.
  void wait();
  void abandon() noexcept;
  bool is_substitute() const { return (executor_.functions->flags & TK_EXECUTE_SUBSTITUTES) != 0; }

 private:
  class TileWorker;

  [[noreturn]] void fail(const tk_message& why) const;

  const Workload& workload_;
  const Storage& storage_;
  OperatorRef op_;
  PluginExecutor executor_;
  const tk_device* device_;
  std::vector<tk_operand> operands_;  // The inputs come first, then the outputs.
  std::vector<tk_operand*> operand_pointers_;
  std::vector<std::pair<std::size_t, const View*>> moving_operands_;
  std::vector<void*> buffers_;  // The scratch comes first, then what the kernel keeps.
  tk_call call_{};
  tk_prepared* prepared_ = nullptr;
  const Call* with_tiles_ = nullptr;  // Such a call runs the kernels below in place of its own.
  std::unique_ptr<KernelCall> full_tile_;
  std::unique_ptr<KernelCall> last_tile_;
};

}  // namespace toolkit
