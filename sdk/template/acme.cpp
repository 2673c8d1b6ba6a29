// A plugin in C++ that plans, runs and emits one operator. acme.c is the same in C.
#include <sstream>
#include <toolkit/emit.hpp>
#include <toolkit/execute.hpp>

#include "acme_kernel.h"
#include "acme_kernel_text.h"

namespace {

namespace sdk = toolkit::sdk;

bool is_quantised_int8(const sdk::Tensor& tensor) {
  return tensor.type() == TK_INT8 && !tensor.scales().empty() && tensor.size() > 0 &&
         tensor.size() <= INT32_MAX;
}

std::int32_t narrow(std::int64_t value) { return static_cast<std::int32_t>(value); }

/// The operator and the values last for one call only, so this copies what the kernel needs.
struct Dense final : sdk::Prepared {
  Dense(const sdk::Operator& op, const sdk::Values& values)
      : layer{narrow(op.input(0).elements() / op.input(1).dim(1)),
              narrow(op.input(1).dim(1)),
              narrow(op.input(1).dim(0)),
              narrow(values.integer("output_offset")),
              narrow(values.integer("activation_min")),
              narrow(values.integer("activation_max"))} {
    const auto bias = values.integers("folded_bias");
    const auto multipliers = values.integers("multipliers");
    const auto shifts = values.integers("shifts");
    if (std::ssize(bias) != layer.units) {
      throw std::invalid_argument("its bias does not match its weights");
    }
    for (std::size_t n = 0; n < bias.size(); ++n) {
      units.insert(units.end(), {narrow(bias[n]), narrow(multipliers[n % multipliers.size()]),
                                 narrow(shifts[n % shifts.size()])});
    }
  }

  void invoke(const tk_call& call) override {
    acme_dense(&layer, units.data(), static_cast<const std::int8_t*>(call.inputs[0]->data),
               static_cast<const std::int8_t*>(call.inputs[1]->data),
               static_cast<std::int16_t*>(call.scratch[0]),
               static_cast<std::int8_t*>(call.outputs[0]->data));
  }

  acme_layer layer;
  std::vector<std::int32_t> units;
};

class Acme {
 public:
  // ---- Configuring

  static sdk::Description describe() {
    return {
        "acme",
        "1.0",
        "Acme's matrix unit",
        {sdk::integer_option("max_depth", "The longest row that the core takes", 4096, 1, 65536)}};
  }

  explicit Acme(const sdk::Config& config)
      : native_(config.runtime == "native"), max_depth_(config.options.integer("max_depth")) {}

  static std::string kernel_library() { return "1.0"; }

  // ---- Planning. Asking for an operand or an axis that is not there throws, which is safe.

  sdk::Answer choose(const sdk::Operator& op) const {
    if (!native_) return sdk::unsupported("Acme's kernel is only in native firmware");
    if (op.name() != "FULLY_CONNECTED") return sdk::unsupported("Acme has FULLY_CONNECTED only");
    const sdk::Tensor weights = op.input(1);
    if (!is_quantised_int8(op.input(0)) || !is_quantised_int8(weights) ||
        !is_quantised_int8(op.output())) {
      return sdk::unsupported("it needs quantised int8 operands");
    }
    if (!weights.is_constant() || weights.is_sparse() || weights.rank() != 2 ||
        weights.zero_point() != 0 || op.options().flag("weights_format") ||
        (op.has_input(2) && !op.input(2).is_constant())) {
      return sdk::unsupported("it needs plain, symmetric, constant weights and a constant bias");
    }
    const std::int64_t depth = weights.dim(1);
    if (op.output().elements() != op.input(0).elements() / depth * weights.dim(0)) {
      return sdk::unsupported("its shapes do not match");
    }
    if (depth > max_depth_) return sdk::unsupported("a row is longer than max_depth");
    sdk::Kernel kernel;
    kernel.name = "acme_dense";
    kernel.buffers.push_back({.role = "wide_row",
                              .size = sizeof(std::int16_t) * static_cast<std::uint64_t>(depth),
                              .alignment = alignof(std::int16_t)});
    return kernel;
  }

  // ---- Running

  static std::unique_ptr<sdk::Prepared> prepare(const sdk::Operator& op, const sdk::Values& values,
                                                const tk_call& /*call*/) {
    return std::make_unique<Dense>(op, values);
  }

  // ---- Emitting: the same call, as text

  static void emit(const sdk::Operator& op, const sdk::Values& values, const tk_emit_call& call,
                   const sdk::Emitter& out) {
    const Dense dense(op, values);
    const auto& [rows, depth, units, output_offset, least, most] = dense.layer;
    out.support("acme_kernel.h", kAcmeKernelText);
    std::ostringstream layer;
    layer << "static const struct acme_layer layer = {" << rows << ", " << depth << ", " << units
          << ", " << output_offset << ", " << least << ", " << most << "};";
    out.statement(layer.str());
    out.statement("acme_dense(&layer, " + out.table("units", dense.units) + ", (const int8_t*)" +
                  call.inputs[0]->data + ", (const int8_t*)" + call.inputs[1]->data +
                  ", (int16_t*)" + call.scratch[0] + ", (int8_t*)" + call.outputs[0]->data + ");");
  }

  static const void* extension(std::string_view name) {
    if (name == TK_EXECUTE_EXTENSION) return sdk::execute_extension<Acme>();
    if (name == TK_EMIT_EXTENSION) return sdk::emit_extension<Acme>();
    return nullptr;
  }

 private:
  bool native_;
  std::int64_t max_depth_;
};

}  // namespace

TOOLKIT_PLUGIN(Acme)
