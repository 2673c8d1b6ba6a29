#include "core/emit/kernel_step.hpp"

#include <bit>
#include <deque>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/quant/prepared.hpp"
#include "core/run/kernel_call.hpp"
#include "core/target/abi_operator.hpp"

namespace toolkit {
namespace {

/// The operator's memory as the ABI has it.
class EmitCall {
 public:
  EmitCall(const Job& job, const Addresses& addresses, OperatorRef ref, const Cascade* cascade) {
    const Operator& op = job.graph[ref];
    const KernelChoice& kernel = job.kernel(ref);
    const auto add_operand = [&](TensorId id, const OperandNeeds& needs) {
      const TensorRef tensor{ref.subgraph, id};
      const Ring* ring = cascade != nullptr ? cascade->ring_of(id) : nullptr;
      const bool slides = ring != nullptr && ring->slides;
      operands_.push_back(
          {sizeof(tk_emit_operand), ring != nullptr ? wraps_after(*ring, job.graph[tensor]) : 0,
           slides ? keep(top_row_of(id)) : "0", keep(addresses.of(tensor, needs).address)});
    };
    for (std::size_t i = 0; i < op.inputs.size(); ++i) add_operand(op.inputs[i], kernel.inputs[i]);
    for (std::size_t i = 0; i < op.outputs.size(); ++i)
      add_operand(op.outputs[i], kernel.outputs[i]);
    operand_pointers_ = pointers_to(operands_);

    const auto buffer = [&](BufferId::Kind kind, std::int32_t slot) {
      return keep(addresses.of(BufferId{kind, ref.subgraph, ref.op, slot}).address);
    };
    for (std::int32_t slot = 0; slot < std::ssize(kernel.scratch); ++slot)
      buffers_.push_back(buffer(BufferId::Kind::scratch, slot));
    for (std::int32_t slot = 0; slot < std::ssize(kernel.persistent); ++slot)
      buffers_.push_back(buffer(BufferId::Kind::persistent, slot));
    call_ = {.struct_size = sizeof(tk_emit_call),
             .first_row = cascade != nullptr ? kFirstRow : nullptr,
             .end_row = cascade != nullptr ? kEndRow : nullptr,
             .inputs = operand_pointers_.data(),
             .outputs = operand_pointers_.data() + op.inputs.size(),
             .scratch = buffers_.data(),
             .persistent = buffers_.data() + kernel.scratch.size(),
             .accumulator = buffer(BufferId::Kind::accumulator, 0)};
  }

  const tk_emit_call* get() const { return &call_; }

 private:
  const char* keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

  std::deque<std::string> texts_;
  std::vector<tk_emit_operand> operands_;
  std::vector<tk_emit_operand*> operand_pointers_;
  std::vector<const char*> buffers_;  // scratch, then persistent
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
          Supplies& all = of(self).supplies;
          if (all.support_names.insert(name).second)
            all.support.append(c_comment(name)).append(source) += '\n';
        },
        [](void* self, const tk_emit_table* table) noexcept { return of(self).add_table(*table); },
        [](void* self, const char* name) noexcept { of(self).supplies.libraries.insert(name); }};
  }
};

}  // namespace

std::string top_row_of(TensorId ring) { return cat("tk_top_", ring); }

KernelText write_kernel(const Job& job, const Target& target, const Addresses& addresses,
                        OperatorRef ref, const Cascade* cascade, Supplies& supplies) {
  const Subgraph& subgraph = job.graph.subgraphs[ref.subgraph];
  const Operator& op = job.graph[ref];
  const std::string& plugin = job.kernel(ref).plugin;
  const PluginEmitter emitter = target.emitter(plugin);
  const Options prepared =
      with_context(describe(job.graph, ref), [&] { return prepare_values(subgraph, op); });
  const AbiValues values(prepared);
  EmitReceiver receiver{supplies};
  const tk_emit_sink sink = receiver.sink();
  tk_message why{};
  const EmitCall call(job, addresses, ref, cascade);
  const tk_status status =
      emitter.functions->emit(emitter.instance.get(), AbiOperator(subgraph, op).get(),
                              values.data(), values.size(), call.get(), &sink, &why);
  if (!receiver.text.setup.empty() && job.kernel(ref).persistent.empty()) {
    receiver.fault = "it writes setup code, but asks for no persistent buffer";
  }
  for (const std::string_view scratch :
       std::span(call.get()->scratch, job.kernel(ref).scratch.size())) {
    if (scratch != "NULL" && receiver.text.setup.find(scratch) != std::string::npos)
      receiver.fault = "its setup code uses scratch, which may hold the inputs at that time";
  }
  if (status == TK_OK && receiver.fault.empty()) return std::move(receiver.text);

  const std::string message = cat(describe(job.graph, ref), ": plugin ", plugin, ": ",
                                  status == TK_OK ? receiver.fault : text_of(why.text));
  if (status == TK_UNSUPPORTED) throw TargetError(message);
  throw InputError(message);
}

void check_emittable(const Job& job, const Target& target) {
  const std::string lines = operators_without(
      job, "cannot write C",
      [&](const std::string& plugin) { return target.emitter(plugin).functions != nullptr; });
  if (!lines.empty()) {
    throw TargetError("these operators cannot be written as C:", lines,
                      "\nUse a profile for a microcontroller; 'toolkit targets' lists them.");
  }
}

}  // namespace toolkit
