#include "core/emit/entry_points.hpp"

#include "core/base/text.hpp"
#include "core/cost/spent_inputs.hpp"
#include "core/emit/copy_writer.hpp"
#include "core/emit/hop_functions.hpp"

namespace toolkit {
namespace {

constexpr const char* kSpoil =
    R"(/* Fills bytes of an input, so that no caller comes to rely on what a run happens to leave.
 * A small C library's memset goes byte by byte. */
static void tk_spoil(uint8_t* bytes, size_t size) {
#ifdef __GNUC__
  typedef volatile uint32_t __attribute__((may_alias)) word;
  for (; size != 0 && (uintptr_t)bytes % 4 != 0; --size) *bytes++ = 0x5A;
  for (; size >= 32; size -= 32, bytes += 32) {
    word* to = (word*)(void*)bytes;
    __asm__("" : "+r"(to)); /* Otherwise each word of a short input may get a literal address. */
    to[0] = 0x5A5A5A5A, to[1] = 0x5A5A5A5A, to[2] = 0x5A5A5A5A, to[3] = 0x5A5A5A5A;
    to[4] = 0x5A5A5A5A, to[5] = 0x5A5A5A5A, to[6] = 0x5A5A5A5A, to[7] = 0x5A5A5A5A;
  }
#endif
  for (; size != 0; --size) *(volatile uint8_t*)bytes++ = 0x5A;
}

)";

/// This is a function of the header, whose parameters are fixed.
std::string public_function(const std::string& head, const std::vector<Parameter>& parameters,
                            const std::string& body) {
  const auto words = words_of(body);
  std::string unused;
  for (const Parameter& parameter : parameters) {
    if (!words.contains(parameter.name)) unused += cat("(void)", parameter.name, ";\n");
  }
  return cat(head, "(", declare(parameters), ") {\n", indented(unused + body), "}\n\n");
}

std::string fresh_flag(const ModelInterface& model) { return model.model.name + "_is_fresh"; }

/// Whichever function first touches the state clears it. An input may be state too, so clearing it
/// in the first run would be too late.
std::string reset_if_fresh(const ModelInterface& model) {
  if (!has_state(model.plan().program)) return "";
  return cat("if (", fresh_flag(model), ") ", model.model.name, "_reset(",
             pass(model.shared.memory_parameters("tk_")), ");\n");
}

std::string reset_function(const ModelInterface& model, const Addresses& addresses) {
  const Program& program = model.plan().program;
  const std::vector<MemoryUse>& memories = model.plan().placement.memories;
  std::string body;
  for (std::size_t memory = 0; memory < memories.size(); ++memory) {
    const auto [arena_bytes, total_bytes] = memories[memory];
    if (total_bytes == arena_bytes) continue;

    body += cat("memset(", addresses.at({memory, arena_bytes}, false), ", 0, ",
                total_bytes - arena_bytes, ");\n");
  }
  for (BufferIndex index = 0; index < program.planned_count; ++index) {
    const Buffer& buffer = program.buffers[index];
    if (buffer.role == Role::state && buffer.in_arena)
      body += cat("memset(", addresses.of(index), ", 0, ", buffer.size, ");\n");
  }
  std::string flag;
  if (has_state(program)) {
    flag = cat("/* Not zero, so that it stays out of any .bss that is never cleared. */\n",
               "static uint8_t ", fresh_flag(model), " = 1;\n\n");
    body += cat("if (", fresh_flag(model), ") ", fresh_flag(model), " = 0;\n");
  }
  return flag + public_function(cat("void ", model.model.name, "_reset"),
                                model.shared.memory_parameters("tk_"), body);
}

std::string spoil_inputs(const ModelInterface& model, const Addresses& addresses) {
  std::string text;
  for (const auto& [start, size] : spent_inputs(model.plan().program, model.plan().placement))
    text += cat("tk_spoil(", addresses.at(start, true), ", ", size, ");\n");
  return text;
}

/// Some layers have then updated their state, and others have not.
std::string reset_if_cut_short(const ModelInterface& model) {
  const Program& program = model.plan().program;
  std::vector<std::string> causes;
  if (model.shared.hook || model.shared.streams || model.takes_sink())
    causes.push_back(cat("status == ", model.shared.macro, "_STOPPED"));
  if (uses_copy_hooks(program) || !devices_of(model.plan()).empty())
    causes.push_back(cat("status == ", model.shared.macro, "_DEVICE_FAILED"));
  // The window would have a gap after any fault.
  if (model.workload().hop) causes = {cat("status != ", model.shared.macro, "_OK")};
  if (causes.empty() || !has_state(program)) return "";
  return cat("if (", join(causes, " || "), ") ", model.model.name, "_reset(",
             pass(model.shared.memory_parameters("tk_")), ");\n");
}

std::string invoke_functions(const ModelInterface& model, const Addresses& addresses,
                             const std::string& run) {
  const std::string end = model.workload().hop
                              ? cat("if (status != ", model.shared.macro, "_OK) return status;\n",
                                    count_hop(model, addresses))
                              : "return status;\n";
  const std::string body =
      cat("if (tk_is_misplaced()) return ", model.shared.macro, "_MISPLACED;\n",
          reset_if_fresh(model), "const int status = ", run, ";\n", spoil_inputs(model, addresses),
          reset_if_cut_short(model), end);
  const std::string head = cat("int ", model.model.name, "_invoke");
  const std::vector<Parameter> parameters = model.invoke_parameters("tk_");
  if (!model.model.self_test) return public_function(head, parameters, body);
  return public_function("int " + model.probed_invoke(), model.run_parameters("tk_"), body) +
         public_function(head, parameters,
                         cat("return ", model.probed_invoke(), "(", pass(parameters),
                             parameters.empty() ? "" : ", ", "NULL);\n"));
}

std::string port_functions(const ModelInterface& model, const Addresses& addresses,
                           const char* kind, const char* qualifier,
                           const std::vector<Port>& ports) {
  std::string places = reset_if_fresh(model);
  std::string sizes;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    sizes += cat("if (index == ", i, ") return ", ports[i].macro, "_BYTES;\n");
    if (ports[i].supply != Port::Supply::arena) continue;
    places += cat("if (index == ", i, ") return (", qualifier, "void*)",
                  addresses.of(ports[i].buffer), ";\n");
  }
  std::vector<Parameter> parameters = model.shared.memory_parameters("tk_");
  parameters.push_back({"int", "index"});
  const std::string name = cat(model.model.name, "_", kind);
  return public_function(cat(qualifier, "void* ", name), parameters, places + "return NULL;\n") +
         public_function(cat("size_t ", name, "_bytes"), {parameters.back()},
                         sizes + "return 0;\n");
}

}  // namespace

std::string entry_points(const ModelInterface& model, const Addresses& addresses,
                         const std::string& run) {
  std::string text = reset_function(model, addresses);
  text += invoke_functions(model, addresses, run);
  if (model.workload().hop) {
    text += public_function(cat("int ", model.model.name, "_push"), push_parameters(model, "tk_"),
                            push_body(model));
  }
  text += port_functions(model, addresses, "input", "", model.inputs);
  return text + port_functions(model, addresses, "output", "const ", model.outputs);
}

std::string entry_point_helpers(const std::string& functions) {
  return words_of(functions).contains("tk_spoil") ? kSpoil : "";
}

}  // namespace toolkit
