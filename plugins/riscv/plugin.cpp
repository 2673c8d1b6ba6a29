// This plugin has int8 kernels for 32-bit RISC-V. It uses nothing but the installed SDK.
#include <map>
#include <toolkit/cores/riscv.hpp>
#include <toolkit/support/operands.hpp>
#include <toolkit/support/runtime.hpp>

#include "layer_family.hpp"
#include "weightless.hpp"

namespace toolkit::plugins::riscv {
namespace {

const Family& family_of(const sdk::Operator& op) {
  static const std::map<std::string_view, const Family*> families{
      {"ADD", &kAdd},
      {"AVERAGE_POOL_2D", &kGlobalAverage},
      {"CONV_2D", &kLayers},
      {"DEPTHWISE_CONV_2D", &kLayers},
      {"FULLY_CONNECTED", &kLayers},
      {"MAX_POOL_2D", &kMaxPool}};
  const auto found = families.find(op.name());
  require(found != families.end(), "there is no RISC-V kernel for it");
  return *found->second;
}

class Riscv {
 public:
  static sdk::Description describe() {
    return {"riscv",
            "1.0",
            "Tuned int8 kernels for 32-bit RISC-V",
            {sdk::flag_option("vector", "Use the vector extension Zve32x", false)}};
  }

  explicit Riscv(const sdk::Config& config)
      : runtime_(runtime_named(config.runtime)),
        core_{config.options.flag("vector"), sdk::riscv_vector_bits(config.core)},
        has_timings_(config.core.empty() || sdk::is_rv32imc(config.core)) {}

  std::string kernel_library() const {
    return core_.has_vectors ? "Toolkit Zve32x kernels 1" : "Toolkit RV32IM kernels 1";
  }

  sdk::Answer choose(const sdk::Operator& op) const {
    if (runtime_ != Runtime::native) return unknown_runtime();
    return answer_of([&] {
      constexpr std::int64_t kRelu6 = 3;
      const Family& family = family_of(op);
      const std::int64_t activation = op.options().integer("fused_activation_function");
      require(activation >= 0 && activation <= kRelu6, "its fused activation is no RELU");
      sdk::Kernel kernel = family.choose(op, core_);
      kernel.flags |= TK_KERNEL_ALIGNED_ACCESS;
      return kernel;
    });
  }

  std::unique_ptr<sdk::Prepared> prepare(const sdk::Operator& op, const sdk::Values& values,
                                         const tk_call& /*call*/) const {
    return family_of(op).make_step(op, values, core_);
  }

  void emit(const sdk::Operator& op, const sdk::Values& values, const tk_emit_call& call,
            const sdk::Emitter& out) const {
    family_of(op).make_step(op, values, core_)->emit(call, out);
  }

  sdk::CostAnswer estimate(const sdk::Operator& op, const sdk::Values& values,
                           const tk_cost_query& query) const {
    if (!has_timings_) return sdk::unsupported("the profile's core is no RV32IMC");
    return family_of(op).estimate(op, values, {query, core_});
  }

  static const void* extension(std::string_view name) {
    if (name == TK_COST_EXTENSION) return sdk::cost_extension<Riscv>();
    if (name == TK_EMIT_EXTENSION || name == TK_MOVABLE_TABLES_EXTENSION)
      return sdk::emit_extension<Riscv>();
    return name == TK_EXECUTE_EXTENSION ? sdk::execute_extension<Riscv>() : nullptr;
  }

 private:
  Runtime runtime_;
  Core core_;
  bool has_timings_;
};

}  // namespace
}  // namespace toolkit::plugins::riscv

TOOLKIT_PLUGIN(toolkit::plugins::riscv::Riscv)
