#include "core/emit/kernel_step.hpp"

#include <bit>
#include <deque>

#include "core/base/checked.hpp"
#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/emit/function_calls.hpp"
#include "core/quant/prepared.hpp"
#include "core/run/kernel_call.hpp"
#include "core/target/abi_operator.hpp"
#include "toolkit/support/c_text.hpp"

namespace toolkit {
namespace {

/// This is the operator's memory as the ABI has it.
class EmitCall {
 public:
  EmitCall(const AddressOf& addresses, const Call& call, bool in_band) {
    for (const auto* views : {&call.inputs, &call.outputs}) {
      for (const View& view : *views) {
        operands_.push_back({sizeof(tk_emit_operand), view.ring_rows, keep(start_row_of(view)),
                             keep(address_of(view, addresses))});
      }
    }
    operand_pointers_ = pointers_to(operands_);
    for (const auto* buffers : {&call.scratch, &call.persistent}) {
      for (const BufferIndex buffer : *buffers) buffers_.push_back(keep(addresses(buffer)));
    }
    call_ = {.struct_size = sizeof(tk_emit_call),
             .first_row = in_band ? kFirstRow : nullptr,
             .end_row = in_band ? kEndRow : nullptr,
             .inputs = operand_pointers_.data(),
             .outputs = operand_pointers_.data() + call.inputs.size(),
             .scratch = buffers_.data(),
             .persistent = buffers_.data() + call.scratch.size(),
             .accumulator = keep(addresses(call.accumulator))};
  }

  const tk_emit_call* get() const { return &call_; }

 private:
  const char* keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

  std::deque<std::string> texts_;
  std::vector<tk_emit_operand> operands_;
  std::vector<tk_emit_operand*> operand_pointers_;
  std::vector<const char*> buffers_;  // The scratch comes first, then what the kernel keeps.
  tk_emit_call call_{};
};

/// Its functions are called from C, so a fault is noted instead of thrown.
struct EmitReceiver {
  Supplies& supplies;
  KernelText text;
  std::string fault;

  static EmitReceiver& of(void* context) { return *static_cast<EmitReceiver*>(context); }

  const char* add_table(const tk_emit_table& table) {
    if (std::popcount(table.alignment) > 1 || table.alignment > limits::kAlignment ||
        table.size > limits::kRunBytes) {
      fault = cat("it asks for a table of ", table.size, " bytes with alignment ", table.alignment);
      return "NULL";
    }
    const ElementTraits traits = traits_of(static_cast<ElementType>(table.type));
    if (traits.block_bytes == 0 || table.size % traits.block_bytes != 0) {
      fault =
          cat("a table of ", traits.name, " has the size ", table.size, ", which must be in bytes");
      return "NULL";
    }
    const auto* first = static_cast<const std::uint8_t*>(table.data);
    return supplies.constants
        .add({.role = table.role != nullptr ? table.role : "table",
              .type = static_cast<ElementType>(table.type),
              .data = Bytes({first, first + table.size}),
              .alignment = table.alignment,
              .over_read = table.over_read})
        .c_str();
  }

  tk_emit_sink sink() {
    return {
        sizeof(tk_emit_sink),
        this,
        [](void* self, const char* line) noexcept {
          of(self).text.statements.append(line) += '\n';
        },
        [](void* self, const char* line) noexcept { of(self).text.setup.append(line) += '\n'; },
        [](void* self, const char* name, const char* source) noexcept {
          of(self).supplies.add_support(name, source);
        },
        [](void* self, const tk_emit_table* table) noexcept { return of(self).add_table(*table); },
        [](void* self, const char* name) noexcept { of(self).supplies.libraries.insert(name); },
        [](void* self, const char* library, const char* path) noexcept {
          of(self).supplies.library_files[library].insert(path);
        }};
  }
};

}  // namespace

std::uint64_t Supplies::add_stored(const std::string& block, std::uint32_t alignment) {
  if (stored_weights.empty()) stored_weights = cat(kEmittedMark, ": weights\n");
  const auto [entry, is_new] =
      stored_offsets.try_emplace(block, align_up(stored_weights.size(), alignment));
  if (is_new) stored_weights.append(entry->second - stored_weights.size(), '\0') += block;
  return entry->second;
}

void Supplies::add_support(const char* name, const char* text) {
  if (support_names.insert(name).second) support.append(c_comment(name)).append(text) += '\n';
}

std::string top_row_of(const View& ring) { return cat("tk_top_", ring.buffer); }

std::string start_row_of(const View& view) {
  if (!view.is_split()) return view.slides ? top_row_of(view) : "0";
  return cat("(", kFirstRow, " < ", view.tail.switch_row, " ? 0 : ", view.tail.first_row, ")");
}

std::string address_of(const View& view, const AddressOf& addresses) {
  if (!view.is_split()) return addresses(view.buffer);
  return cat("(", kFirstRow, " < ", view.tail.switch_row, " ? ", addresses(view.buffer), " : ",
             addresses(view.tail.buffer), ")");
}

std::string slot_of(const View& ring, const std::string& row) {
  return plugins::ring_slot(row, start_row_of(ring), ring.ring_rows);
}

KernelText write_kernel(const Workload& workload, const Target& target, const AddressOf& addresses,
                        const Call& step, bool in_band, Supplies& supplies) {
  const OperatorRef ref = step.op;
  const EmitCall call(addresses, step, in_band);
  if (workload.kernel(ref).calls_function)
    return {call_function(workload, ref, *call.get(), supplies.constants)};
  const Subgraph& subgraph = workload.graph.subgraphs[ref.subgraph];
  const Operator& op = workload.graph[ref];
  const std::string& plugin = workload.kernel(ref).plugin;
  const PluginEmitter emitter = target.emitter(workload.kernel(ref));
  const Options prepared =
      with_context(describe(workload.graph, ref), [&] { return prepare_values(subgraph, op); });
  const AbiValues values(prepared);
  EmitReceiver receiver{supplies};
  const tk_emit_sink sink = receiver.sink();
  tk_message why{};
  const auto write = [&](decltype(tk_emit::emit) function) {
    return function(emitter.instance.get(),
                    AbiOperator(workload.graph, ref).as_variant(workload.kernel(ref).variant),
                    values.data(), values.size(), call.get(), &sink, &why);
  };
  tk_status status = write(emitter.functions->emit);
  if (status == TK_OK && step.channel) {
    const tk_device* device = target.device(workload.kernel(ref)).functions;
    if (device == nullptr || device->emit_wait == nullptr) {
      throw TargetError(describe(workload.graph, ref), ": plugin ", plugin,
                        ": its kernel is asynchronous, but it cannot write the wait");
    }
    std::string start = std::exchange(receiver.text.statements, {});
    status = write(device->emit_wait);
    receiver.text.wait = std::exchange(receiver.text.statements, std::move(start));
  }
  if (!receiver.text.setup.empty() && workload.kernel(ref).persistent.empty()) {
    receiver.fault = "it writes setup code, but asks for no persistent buffer";
  }
  for (const std::string_view scratch :
       std::span(call.get()->scratch, workload.kernel(ref).scratch.size())) {
    if (scratch != "NULL" && receiver.text.setup.find(scratch) != std::string::npos)
      receiver.fault = "its setup code uses scratch, which may hold the inputs at that time";
  }
  if (status == TK_OK && receiver.fault.empty()) return std::move(receiver.text);

  const std::string message = cat(describe(workload.graph, ref), ": plugin ", plugin, ": ",
                                  status == TK_OK ? receiver.fault : text_of(why.text));
  if (status == TK_UNSUPPORTED) throw TargetError(message);
  throw InputError(message);
}

std::string write_device_start(const Target& target, const std::string& plugin,
                               Supplies& supplies) {
  const PluginDevice device = target.device({.plugin = plugin, .goal = target.kernel_goal()});
  EmitReceiver receiver{supplies};
  const tk_emit_sink sink = receiver.sink();
  tk_message why{};
  if (device.functions->emit_start(device.instance.get(), &sink, &why) != TK_OK)
    throw InputError("plugin ", plugin, ": ", text_of(why.text));
  if (!receiver.text.setup.empty()) receiver.fault = "the start of its device writes setup code";
  if (!receiver.fault.empty()) throw InputError("plugin ", plugin, ": ", receiver.fault);
  return std::move(receiver.text.statements);
}

void check_emittable(const Workload& workload, const Target& target) {
  constexpr const char* kLack = "cannot write C";
  const std::string lines = operators_without(workload, kLack, [&](const std::string& plugin) {
    return target.emitter(plugin).functions != nullptr;
  });
  if (!lines.empty()) {
    throw TargetError("these operators cannot be written as C:", lines,
                      lines.find(kLack) == std::string::npos
                          ? ""
                          : "\nUse a profile for a microcontroller; 'toolkit targets' lists them.");
  }
}

}  // namespace toolkit
