#include "core/cost/weight_blocks.hpp"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "core/base/checked.hpp"
#include "core/base/limits.hpp"
#include "core/cost/kernel_cost.hpp"
#include "core/graph/control_flow.hpp"
#include "core/quant/prepared.hpp"
#include "core/target/abi_operator.hpp"

namespace toolkit {
namespace {

/// Lets a plugin write a call, and notes the arrays that its statements name.
class ArrayCollector {
 public:
  ArrayCollector(const Target& target, const Workload& workload, OperatorRef ref)
      : target_(target),
        workload_(workload),
        ref_(ref),
        kernel_(workload.kernel(ref)),
        moves_tables_(target.moves_tables(kernel_)) {}

  /// Its size is 0 if the plugin fails, which `emit` then reports.
  WeightBlock collect(const AbiValues& values, bool by_rows) {
    WeightBlock block{.alignment = std::max(workload_.granule(), WeightBlock::kLeastAlignment)};
    if (write_call(values, by_rows) != TK_OK) return block;
    std::erase_if(arrays_, [&](const Array& array) {
      return !array.may_move || array.size < WeightBlock::kSmallestArray ||
             array.size > limits::kRunBytes || array.alignment > limits::kAlignment ||
             statements_.find(array.name) == std::string::npos;
    });
    for (const Array& array : arrays_) {
      block.alignment = std::max(block.alignment, array.alignment);
      block.over_read = std::max(block.over_read, array.over_read);
    }
    for (const Array& array : arrays_) block.size += align_up(array.size, block.alignment);
    return block;
  }

 private:
  struct Array {
    std::string name;
    bool may_move = false;
    std::uint64_t size = 0;
    std::uint32_t alignment = 0;
    std::uint32_t over_read = 0;
  };

  const char* add(Array array) {
    array.name = cat("tk_array_", arrays_.size(), "_");
    return arrays_.emplace_back(std::move(array)).name.c_str();
  }

  const char* add_input(TensorId id, const OperandNeeds& needs) {
    if (id == kNoTensor) return "NULL";
    const Tensor& tensor = workload_.graph[TensorRef{ref_.subgraph, id}];
    return add({"", tensor.is_constant(), tensor.size(),
                std::max(needs.alignment, traits_of(tensor.type).alignment), needs.over_read});
  }

  tk_emit_sink sink() {
    const auto ignore = [](void* /*self*/, const char* /*text*/) noexcept {};
    const auto ignore_two = [](void* /*self*/, const char* /*one*/, const char* /*two*/) noexcept {
    };
    return {sizeof(tk_emit_sink),
            this,
            [](void* self, const char* line) noexcept {
              static_cast<ArrayCollector*>(self)->statements_ += line;
            },
            ignore,
            ignore_two,
            [](void* self, const tk_emit_table* table) noexcept -> const char* {
              auto& collector = *static_cast<ArrayCollector*>(self);
              if (table->size == 0) return "NULL";
              const std::uint32_t of_type =
                  traits_of(static_cast<ElementType>(table->type)).alignment;
              return collector.add({"", collector.moves_tables_, table->size,
                                    std::max(table->alignment, of_type), table->over_read});
            },
            ignore,
            ignore_two};
  }

  tk_status write_call(const AbiValues& values, bool by_rows) {
    const Operator& op = workload_.graph[ref_];
    std::vector<tk_emit_operand> operands(op.inputs.size() + op.outputs.size(),
                                          {sizeof(tk_emit_operand), 0, "0", "tk_bytes"});
    for (std::size_t i = 0; i < op.inputs.size(); ++i)
      operands[i].data = add_input(op.inputs[i], kernel_.inputs[i]);
    const std::vector<tk_emit_operand*> pointers = pointers_to(operands);
    const std::vector<const char*> scratch(kernel_.scratch.size(), "tk_bytes");
    const bool accumulates = by_rows && kernel_.rows == TK_ROWS_ACCUMULATE;
    const tk_emit_call call{.struct_size = sizeof(tk_emit_call),
                            .first_row = by_rows ? "tk_first" : nullptr,
                            .end_row = by_rows ? "tk_end" : nullptr,
                            .inputs = pointers.data(),
                            .outputs = pointers.data() + op.inputs.size(),
                            .scratch = scratch.data(),
                            .accumulator = accumulates ? "tk_bytes" : "NULL"};
    const PluginEmitter emitter = target_.emitter(kernel_);
    const tk_emit_sink receiver = sink();
    tk_message why{};
    return emitter.functions->emit(emitter.instance.get(),
                                   AbiOperator(workload_.graph, ref_).as_variant(kernel_.variant),
                                   values.data(), values.size(), &call, &receiver, &why);
  }

  const Target& target_;
  const Workload& workload_;
  OperatorRef ref_;
  const KernelChoice& kernel_;
  bool moves_tables_;
  std::deque<Array> arrays_;
  std::string statements_;
};

}  // namespace

std::optional<WeightBlock> ask_weight_block(const Target& target, const Workload& workload,
                                            OperatorRef ref) {
  const KernelChoice& kernel = workload.kernel(ref);
  const Subgraph& subgraph = workload.graph.subgraphs[ref.subgraph];
  const Operator& op = workload.graph[ref];
  const auto is_constant = [&](TensorId id) {
    return id != kNoTensor && subgraph.tensors[id].is_constant();
  };
  // A setup or a device may read constants outside the call.
  if (is_run_by_host(op) || workload.rules.constants_in_arena || !kernel.persistent.empty() ||
      std::ranges::none_of(op.inputs, is_constant) || kernel.needs_memories() ||
      target.emitter(kernel).functions == nullptr || target.device(kernel).functions != nullptr) {
    return {};
  }
  Options prepared;
  try {
    prepared = prepare_values(subgraph, op);
  } catch (const InputError&) {  // The model can be planned, and running it gives the cause.
    return {};
  }
  const AbiValues values(prepared);
  WeightBlock block = ArrayCollector(target, workload, ref).collect(values, false);
  if (block.size == 0) return {};
  if (kernel.rows != TK_ROWS_WHOLE) {
    const WeightBlock by_rows = ArrayCollector(target, workload, ref).collect(values, true);
    block = {std::max(block.size, by_rows.size), std::max(block.alignment, by_rows.alignment),
             std::max(block.over_read, by_rows.over_read)};
  }
  if (target.profile().flash.wait_states != 0)
    block.cost = ask_cost_from_ram(target, workload.graph, ref, kernel, block.size);
  block.size = align_up(block.size, workload.profile.copies.cache_line);
  return block;
}

/// Plugins know only of flash, and count the misses of code and of weights together. So this takes
/// off all that the weights can cause: each line once, or for each output pixel if no cache holds
/// them.
std::shared_ptr<const KernelCost> ask_cost_from_ram(const Target& target, const Graph& graph,
                                                    OperatorRef op, const KernelChoice& kernel,
                                                    std::uint64_t weight_bytes) {
  const Flash& flash = target.profile().flash;
  Flash without_waits = flash;
  without_waits.wait_states = 0;
  const auto in_flash = kernel.cost ? kernel.cost : ask_cost(target, graph, op, kernel);
  const auto least = ask_cost(target, graph, op, kernel, without_waits);
  if (!in_flash || !least || graph[op].outputs.empty()) return {};
  const Tensor& output = graph[TensorRef{op.subgraph, graph[op].outputs[0]}];
  const std::uint64_t pixels =
      output.elements() / std::max(output.shape.empty() ? 1 : output.shape.back(), 1);
  const double misses = static_cast<double>(weight_bytes) / flash.line_bytes * flash.wait_states *
                        static_cast<double>(weight_bytes > flash.data_cache ? pixels : 1);
  KernelCost cost = *in_flash;
  for (const auto form : {&KernelCost::whole, &KernelCost::by_rows}) {
    std::uint64_t& cycles = (cost.*form).cycles;
    const std::uint64_t waits = cycles - std::min(cycles, ((*least).*form).cycles);
    cycles -= static_cast<std::uint64_t>(std::min(static_cast<double>(waits), misses));
  }
  return std::make_shared<const KernelCost>(std::move(cost));
}

void add_stored_weights(Workload& workload, const Target& target) {
  if (!workload.profile.copies.storage) return;
  for (const SubgraphId id : workload.reachable) {
    for (OperatorRef ref{id, 0}; ref.op < std::ssize(workload.kernels[id]); ++ref.op) {
      std::optional<WeightBlock>& block = workload.kernels[id][ref.op].weights;
      if (!block) block = ask_weight_block(target, workload, ref);
    }
  }
}

}  // namespace toolkit
