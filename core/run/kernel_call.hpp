#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/run/storage.hpp"
#include "toolkit/execute.h"

namespace toolkit {

/// For a message: a line for each operator whose plugin lacks an ability. `lack` follows its name.
std::string operators_without(const Job& job, const char* lack,
                              const std::function<bool(const std::string& plugin)>& is_able);

/// After how many rows the kernels' view of the ring wraps round; 0: never.
std::int32_t wraps_after(const Ring& ring, const Tensor& tensor);

/// One operator, prepared by its plugin and bound to its memory.
class KernelCall {
 public:
  /// Throws a TargetError if the operator's plugin cannot execute.
  KernelCall(const Job& job, const Target& target, Storage& storage, OperatorRef op);
  ~KernelCall();
  KernelCall(const KernelCall&) = delete;
  KernelCall& operator=(const KernelCall&) = delete;

  void invoke(std::int32_t first_row = 0, std::int32_t end_row = 0);
  bool is_substitute() const { return (executor_.functions->flags & TK_EXECUTE_SUBSTITUTES) != 0; }

  /// Calls `change` on each operand that is `tensor`.
  template <class Change>
  void rebind(TensorId tensor, Change change) {
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (tensors_[i] == tensor) change(operands_[i]);
    }
  }

 private:
  [[noreturn]] void fail(const tk_message& why) const;

  const Job& job_;
  OperatorRef op_;
  PluginExecutor executor_;
  std::vector<TensorId> tensors_;  // inputs, then outputs
  std::vector<tk_operand> operands_;
  std::vector<tk_operand*> operand_pointers_;
  std::vector<void*> buffers_;  // scratch, then persistent
  tk_call call_{};
  tk_prepared* prepared_ = nullptr;
};

}  // namespace toolkit
