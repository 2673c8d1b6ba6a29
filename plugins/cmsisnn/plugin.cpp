// This plugin calls Arm's CMSIS-NN. Under `native` it asks the kernels of plugins/tuned first,
// since a profile names both with one entry and one description of the core.
#include "toolkit/plugin.hpp"

#include <optional>
#include <stdexcept>

#include "plugins/cmsisnn/emit.hpp"
#include "plugins/cmsisnn/native.hpp"
#include "plugins/cmsisnn/one.hpp"
#include "plugins/cmsisnn/substitute.hpp"
#include "plugins/cmsisnn/tflm.hpp"
#include "plugins/portable/emit/emit.hpp"
#include "plugins/portable/fused/fused.hpp"
#include "plugins/portable/portable.hpp"
#include "plugins/tuned/dense_softmax.hpp"
#include "plugins/tuned/tuned.hpp"
#include "toolkit/support/runtime.hpp"

namespace toolkit::cmsisnn {
namespace {

namespace tuned = plugins::tuned;
using plugins::Runtime;

/// Oldest first. The second is the commit that TFLM pins.
constexpr const char* kVersions[] = {"7.0.0", "7.0.0-33-g4ab83cc3", "7.0.0-43-g99f736a6", "8.0.0",
                                     nullptr};
constexpr const char* kCompilers[] = {"gcc", "armclang", nullptr};
constexpr const char* kTflmBuilds[] = {"speed", "size", nullptr};

Build build_of(const sdk::Values& options, Runtime runtime) {
  if (options.flag("mve") && !options.flag("dsp")) {
    throw std::invalid_argument("'mve' needs 'dsp': every core with MVE has the DSP extension");
  }
  const Core without_mve = options.flag("dsp") ? Core::dsp : Core::plain;
  // Emitted C must be right with whichever version the firmware links.
  const std::string version = runtime == Runtime::native ? kVersions[0] : options.text("version");
  const bool is_oldest = version == kVersions[0];
  return {.core = options.flag("mve") ? Core::mve : without_mve,
          .armclang = options.text("compiler") == "armclang",
          .sizes_groups = !is_oldest,
          .takes_any_padding = !is_oldest && version != kVersions[1]};
}

tuned::InstructionSet tuned_instructions(Core core, std::string_view name) {
  using enum tuned::InstructionSet;
  if (core != Core::plain) return core == Core::mve ? mve : dsp;
  return name.empty() || name.starts_with("cortex-m0") || name == "cortex-m23" ? thumb1 : thumb2;
}

class CmsisNn {
 public:
  static sdk::Description describe() {
    return {"cmsisnn",
            "1.0",
            "Arm's CMSIS-NN kernels for Cortex-M",
            {sdk::flag_option("dsp", "The core has the DSP extension", false),
             sdk::flag_option("mve", "The core has Helium (MVE)", false),
             sdk::flag_option("library_only", "Use CMSIS-NN wherever it can, and no tuned kernel",
                              false),
             sdk::text_option("version", "The version in TFLM or ONE; emitted C suits all",
                              kVersions[0], kVersions),
             sdk::text_option("compiler", "The compiler that builds the library", kCompilers[0],
                              kCompilers),
             sdk::text_option("tflm_kernels", "What TFLM's kernels are optimised for",
                              kTflmBuilds[0], kTflmBuilds),
             sdk::flag_option("tflm_ndebug", "TFLM is built with NDEBUG", false)}};
  }

  explicit CmsisNn(const sdk::Config& config)
      : runtime_(plugins::runtime_named(config.runtime)),
        version_(config.options.text("version")),
        build_{build_of(config.options, runtime_), config.pointer_bytes,
               config.options.text("tflm_kernels") == "size", config.options.flag("tflm_ndebug")},
        library_only_(config.options.flag("library_only")),
        tuned_{tuned_instructions(build_.library.core, config.core), config.goal},
        core_(config.core.empty() && config.options.flag("mve") ? "cortex-m55" : config.core) {}

  std::string kernel_library() const { return "CMSIS-NN " + version_; }

  sdk::Answer choose(const sdk::Operator& op) const {
    if (runtime_ == Runtime::unknown) return plugins::unknown_runtime();
    if (runtime_ == Runtime::native) {
      if (!op.members().empty()) {
        return library_only_ ? sdk::unsupported("CMSIS-NN has no fused kernels")
                             : tuned::dense_softmax::choose(op, tuned_);
      }
      if (auto kernel = choose_tuned(op)) return *std::move(kernel);
      sdk::Answer library = choose_native(op, build_.library);
      if (auto* kernel = std::get_if<sdk::Kernel>(&library); kernel && has_portable_rows(op)) {
        kernel->rows = TK_ROWS_RING;
        kernel->flags |= TK_KERNEL_GENERAL_ROWS;
        for (sdk::Buffer& scratch : kernel->buffers) scratch.band_size = 1;  // It is not used then.
      }
      if (library_only_ || is_worth_the_library(op) ||
          std::holds_alternative<sdk::Rejection>(library)) {
        return library;
      }
      return sdk::unsupported("no tuned kernel takes it, and 'library_only' is not set");
    }
    if (runtime_ == Runtime::tflm) return choose_for_tflm(op, build_);
    return choose_for_one(op, build_.library);
  }

  static std::unique_ptr<sdk::Prepared> prepare(const sdk::Operator& op, const sdk::Values& values,
                                                const tk_call& /*call*/) {
    return std::make_unique<Substitute>(op, values);
  }

  void emit(const sdk::Operator& op, const sdk::Values& values, const tk_emit_call& call,
            const sdk::Emitter& out) const {
    if (!op.members().empty()) {
      tuned::dense_softmax::emit(op, tuned_, values, call, out);
    } else if (choose_tuned(op)) {
      tuned::emit(op, tuned_, values, call, out);
    } else if (call.end_row != nullptr && has_portable_rows(op)) {
      plugins::portable::emit(op, values, call, out);
    } else {
      emit_library_call(op, values, call, build_.library, out);
    }
  }

  sdk::CostAnswer estimate(const sdk::Operator& op, const sdk::Values& values,
                           const tk_cost_query& query) const {
    if (!op.members().empty())
      return tuned::dense_softmax::estimate(op, tuned_, values, core_, query);
    if (!choose_tuned(op)) return sdk::unsupported("there are no figures for CMSIS-NN's kernels");
    return tuned::estimate(op, tuned_, values, core_, query);
  }

  static std::vector<sdk::Claim> claim(const sdk::Graph& graph) {
    return plugins::portable::fused::claim(graph, tuned::dense_softmax::kName);
  }

  static const void* extension(std::string_view name) {
    if (name == TK_GROUPS_EXTENSION) return sdk::groups_extension<CmsisNn>();
    if (name == TK_COST_EXTENSION) return sdk::cost_extension<CmsisNn>();
    if (name == TK_EMIT_EXTENSION || name == TK_MOVABLE_TABLES_EXTENSION)
      return sdk::emit_extension<CmsisNn>();
    if (name != TK_EXECUTE_EXTENSION) return nullptr;
    return sdk::execute_extension<CmsisNn, TK_EXECUTE_SUBSTITUTES>();
  }

 private:
  std::optional<sdk::Kernel> choose_tuned(const sdk::Operator& op) const {
    return library_only_ ? std::nullopt : tuned::choose(op, tuned_);
  }

  /// The library's transposed convolution only runs whole, so in a cascade the portable one runs.
  bool has_portable_rows(const sdk::Operator& op) const {
    if (library_only_ || op.name() != "TRANSPOSE_CONV") return false;
    const sdk::Answer answer = plugins::portable::choose(op);
    const auto* kernel = std::get_if<sdk::Kernel>(&answer);
    return kernel != nullptr && kernel->rows == TK_ROWS_RING;
  }

  Runtime runtime_;
  std::string version_;
  TflmBuild build_;
  bool library_only_;
  tuned::Setting tuned_;
  std::string core_;
};

}  // namespace
}  // namespace toolkit::cmsisnn

TOOLKIT_PLUGIN(toolkit::cmsisnn::CmsisNn)
