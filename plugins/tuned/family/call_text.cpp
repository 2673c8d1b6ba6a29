#include "plugins/tuned/family/call_text.hpp"

#include <algorithm>
#include <cctype>

#include "plugins/portable/emit/emit.hpp"
#include "toolkit/support/kernel_sources.hpp"

namespace toolkit::plugins::tuned {
namespace {

const KernelSources& tuned_sources() {
  static const KernelSources sources(
      {
#include "tuned_kernels.inc"
      },
      {});
  return sources;
}

}  // namespace

void ship(std::initializer_list<std::string> files, const sdk::Emitter& out) {
  portable::ship("tkp_call.h", out);
  tuned_sources().ship("tkt_base.h", out);
  for (const std::string& file : files) tuned_sources().ship(file, out);
}

std::string instantiate_loop(const std::string& macro, const std::vector<std::int64_t>& traits,
                             const sdk::Emitter& out) {
  std::string name = macro;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  std::string arguments;
  for (const std::int64_t trait : traits) {
    name += "_" + std::to_string(trait);
    arguments += ", " + std::to_string(trait);
  }
  out.support(name.c_str(), (macro + "(" + name + arguments + ")\n").c_str());
  return name;
}

void Params::set(const std::string& member, const std::string& text) { members_[member] = text; }

void Params::set_output(const std::string& prefix, const sdk::Values& values) {
  set(prefix + "offset", values.integer("output_offset"));
  set(prefix + "least", values.integer("activation_min"));
  set(prefix + "most", values.integer("activation_max"));
}

std::string Params::definition(const std::string& function) const {
  static const StructLayouts layouts = tuned_sources().layouts(portable::struct_layouts());
  const std::string type = function + "_params";
  return "static const " + type + " params = " + layouts.initialiser(type, members_) + ";";
}

void write_call(const Emission& emission, const std::string& function, const Params& params,
                const std::vector<std::size_t>& unread_inputs, const char* wrapper) {
  const sdk::Emitter& out = emission.out;
  out.statement(params.definition(function));
  portable::declare_call(emission.op, emission.call, emission.kernel.buffers.size(), unread_inputs,
                         out);
  out.statement("if (" + function + wrapper + "(&params, &call) != 0) return 1;");
}

}  // namespace toolkit::plugins::tuned
