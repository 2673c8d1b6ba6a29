#include "toolkit/plugin.hpp"

#include <variant>

#include "plugins/portable/emit/emit.hpp"
#include "plugins/portable/fused/fused.hpp"
#include "plugins/portable/portable.hpp"
#include "plugins/reference/one.hpp"
#include "plugins/reference/tflm.hpp"
#include "toolkit/support/runtime.hpp"

namespace toolkit::plugins {
namespace {

namespace fused = portable::fused;

class Mcu {
 public:
  static sdk::Description describe() {
    return {"mcu", "1.0", "Portable reference kernels for any microcontroller"};
  }

  explicit Mcu(const sdk::Config& config)
      : runtime_(runtime_named(config.runtime)),
        pointer_bytes_(config.pointer_bytes),
        core_(config.core) {}

  std::string kernel_library() const {
    if (runtime_ == Runtime::tflm) return kTflmLibrary;
    return runtime_ == Runtime::native ? "Toolkit portable kernels 1" : "ONE reference kernels";
  }

  sdk::Answer choose(const sdk::Operator& op) const {
    if (op.custom_name() == "ethos-u" &&
        (runtime_ == Runtime::native || runtime_ == Runtime::tflm)) {
      return sdk::unsupported(
          "Vela compiled this model, so it needs the plugin ethosu; use the profile ethos-u55, or "
          "put that plugin first in yours");
    }
    switch (runtime_) {
      case Runtime::native: {
        sdk::Answer answer = op.members().empty() ? portable::choose(op) : fused::choose(op);
        if (auto* kernel = std::get_if<sdk::Kernel>(&answer))
          kernel->flags |= TK_KERNEL_ALIGNED_ACCESS;
        return answer;
      }
      case Runtime::tflm:
        return choose_for_tflm(op);
      case Runtime::luci_interpreter:
      case Runtime::onert_micro:
        if (op.name() == "BATCH_MATMUL") return sdk::unsupported("ONE has it only on Linux");
        return one_reference(op);
      case Runtime::unknown:
        break;
    }
    return unknown_runtime();
  }

  static std::unique_ptr<sdk::Prepared> prepare(const sdk::Operator& op, const sdk::Values& values,
                                                const tk_call& /*call*/) {
    return op.members().empty() ? portable::prepare(op, values) : fused::prepare(op, values);
  }

  static void emit(const sdk::Operator& op, const sdk::Values& values, const tk_emit_call& call,
                   const sdk::Emitter& out) {
    (op.members().empty() ? portable::emit : fused::emit)(op, values, call, out);
  }

  sdk::CostAnswer estimate(const sdk::Operator& op, const sdk::Values& values,
                           const tk_cost_query& query) const {
    return op.members().empty() ? portable::estimate(op, values, core_, query)
                                : fused::estimate(op, values, core_, query);
  }

  static std::vector<sdk::Claim> claim(const sdk::Graph& graph) { return fused::claim(graph); }

  static const void* extension(std::string_view name) {
    if (name == TK_GROUPS_EXTENSION) return sdk::groups_extension<Mcu>();
    if (name == TK_COST_EXTENSION) return sdk::cost_extension<Mcu>();
    if (name == TK_EMIT_EXTENSION || name == TK_MOVABLE_TABLES_EXTENSION)
      return sdk::emit_extension<Mcu>();
    return name == TK_EXECUTE_EXTENSION ? sdk::execute_extension<Mcu>() : nullptr;
  }

 private:
  sdk::Answer choose_for_tflm(const sdk::Operator& op) const {
    sdk::Answer answer = tflm_reference(op, pointer_bytes_);
    auto* no = std::get_if<sdk::Rejection>(&answer);
    if (no != nullptr && std::holds_alternative<sdk::Kernel>(portable::choose(op))) {
      no->reason += ", or use --runtime native";
    }
    return answer;
  }

  Runtime runtime_;
  std::uint32_t pointer_bytes_;
  std::string core_;
};

}  // namespace
}  // namespace toolkit::plugins

TOOLKIT_PLUGIN(toolkit::plugins::Mcu)
