// Vector kernels for application processors, and the scratch of luci-interpreter's on Linux.
#include "toolkit/plugin.hpp"

#include "plugins/linux/layers.hpp"
#include "plugins/linux/one.hpp"
#include "plugins/linux/weightless.hpp"
#include "plugins/portable/portable.hpp"
#include "toolkit/support/runtime.hpp"

namespace toolkit::linux_plugin {
namespace {

using plugins::Runtime;

/// Why the operator is left to the next plugin, or "".
std::string reason_to_decline(const sdk::Operator& op) {
  const std::string_view name = op.name();
  if (name != "CONV_2D" && name != "DEPTHWISE_CONV_2D" && name != "FULLY_CONNECTED" &&
      name != "BATCH_MATMUL" && name != "SVDF") {
    return "no kernel for this operator";
  }
  const sdk::Tensor input = op.input(0);
  const sdk::Tensor other = op.input(1);
  if (other.type() != input.type() && (input.type() != TK_INT16 || other.type() != TK_INT8)) {
    return "its " + input.type_name() + " kernel takes no " + other.type_name() + " weights";
  }
  return other.is_sparse() ? "its kernel takes no sparse weights" : "";
}

sdk::Answer choose_native(const sdk::Operator& op, tk_goal goal) {
  if (is_weightless(op)) return choose_weightless(op);
  if (std::string reason = reason_to_decline(op); !reason.empty()) {
    return sdk::unsupported(std::move(reason));
  }
  sdk::Answer checked = plugins::portable::choose(op);
  if (std::holds_alternative<sdk::Rejection>(checked) || op.name() == "SVDF") return checked;
  return has_layer_kernel(op) ? layer_kernel(op, goal) : checked;
}

/// The fastest that the options allow and this processor can run.
const Kernels& kernels_for([[maybe_unused]] const sdk::Values& options) {
#ifdef __x86_64__
  if (!options.flag("vectors")) return plain_kernels();
  if (options.flag("avx512") && __builtin_cpu_supports("avx512vnni") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    return avx512_kernels();
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return avx2_kernels();
#endif
  return plain_kernels();
}

class Linux {
 public:
  static sdk::Description describe() {
    return {"linux",
            "1.0",
            "Vector kernels for Linux",
            {sdk::flag_option("vectors", "Use AVX2 or AVX-512 where the processor has it", true),
             sdk::flag_option("avx512", "Prefer AVX-512 with VNNI to AVX2", true)}};
  }

  explicit Linux(const sdk::Config& config)
      : runtime_(plugins::runtime_named(config.runtime)),
        goal_(config.goal),
        kernels_(kernels_for(config.options)) {}

  std::string kernel_library() const {
    return runtime_ == Runtime::native ? "Toolkit vector kernels 2"
                                       : "luci-interpreter 1.20, linux";
  }

  sdk::Answer choose(const sdk::Operator& op) const {
    if (runtime_ == Runtime::unknown) return plugins::unknown_runtime();
    if (runtime_ == Runtime::tflm) return sdk::unsupported("TFLM brings its own kernels");
    if (runtime_ != Runtime::native) return choose_for_one(op);
    sdk::Answer answer = choose_native(op, goal_);
    if (auto* kernel = std::get_if<sdk::Kernel>(&answer);
        kernel && op.name().ends_with("CONV_2D")) {
      kernel->flags |= TK_KERNEL_EXPLICIT_PADDING;
    }
    return answer;
  }

  std::unique_ptr<sdk::Prepared> prepare(const sdk::Operator& op, const sdk::Values& values,
                                         const tk_call& call) const {
    if (is_weightless(op)) return prepare_weightless(op, values, kernels_);
    if (op.name() != "SVDF" && has_layer_kernel(op))
      return prepare_layer(op, values, call, goal_, kernels_);
    return plugins::portable::prepare(op, values);
  }

  static const void* extension(std::string_view name) {
    return name == TK_EXECUTE_EXTENSION ? sdk::execute_extension<Linux>() : nullptr;
  }

 private:
  Runtime runtime_;
  tk_goal goal_;
  const Kernels& kernels_;
};

}  // namespace
}  // namespace toolkit::linux_plugin

TOOLKIT_PLUGIN(toolkit::linux_plugin::Linux)
