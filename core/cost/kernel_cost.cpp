#include "core/cost/kernel_cost.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/graph/control_flow.hpp"
#include "core/quant/prepared.hpp"
#include "core/target/abi_operator.hpp"

namespace toolkit {
namespace {

/// These keep the sums over any graph within 64 bits.
constexpr std::uint64_t kMostKernelCycles = std::uint64_t{1} << 42;
constexpr std::uint64_t kMostCallCycles = std::uint64_t{1} << 28;
constexpr std::uint64_t kMostCodeBytes = std::uint64_t{1} << 32;

void add_shared_piece(void* context, const char* name, std::uint64_t bytes) noexcept {
  static_cast<CallCost*>(context)->shared_code.emplace_back(name != nullptr ? name : "",
                                                            std::min(bytes, kMostCodeBytes));
}

std::optional<CallCost> ask_call_cost(const PluginEstimator& estimator, const tk_operator& op,
                                      const AbiValues& values, const Flash& flash, bool by_rows) {
  const tk_cost_query query{.struct_size = sizeof(tk_cost_query),
                            .by_rows = by_rows ? 1U : 0U,
                            .wait_states = flash.wait_states,
                            .line_bytes = flash.line_bytes,
                            .code_cache = flash.code_cache,
                            .data_cache = flash.data_cache};
  CallCost call;
  const tk_code_sink sink{sizeof(tk_code_sink), &call, add_shared_piece};
  tk_kernel_cost cost{.struct_size = sizeof(tk_kernel_cost)};
  tk_message why{};
  const tk_status status = estimator.functions->estimate(
      estimator.instance.get(), &op, values.data(), values.size(), &query, &cost, &sink, &why);
  if (status == TK_UNSUPPORTED) return {};
  if (status != TK_OK) throw InputError(text_of(why.text));
  if (cost.cycles > kMostKernelCycles || cost.call_cycles > kMostCallCycles) return {};
  return CallCost{cost.cycles,
                  cost.call_cycles,
                  std::min(cost.code_bytes, kMostCodeBytes),
                  cost.stack_bytes,
                  std::move(call.shared_code),
                  std::min(cost.repeated_macs, kMostKernelCycles)};
}

/// This is all that a plugin sees of an operator but its names. Constants count by their address.
class Likeness {
 public:
  Likeness(const Subgraph& subgraph, const Operator& op, const KernelChoice& kernel) {
    add(kernel.plugin, kernel.kernel, kernel.goal, kernel.variant);
    add_operator(subgraph, op);
    // Equal members may be wired in other ways, so groups are alike only on the same tensors.
    for (const Operator& member : op.members) {
      add_operator(subgraph, member);
      add(member.inputs, member.outputs);
    }
  }

  std::string key;

 private:
  void add_operator(const Subgraph& subgraph, const Operator& op) {
    add(op.code, op.version, op.custom_name, op.custom_options.text());
    for (const Option& option : op.options.entries) {
      std::visit([&](const auto& value) { add(option.name, value); }, option.value);
    }
    for (const auto* ids : {&op.inputs, &op.outputs, &op.intermediates}) {
      add(ids->size());
      for (const TensorId id : *ids) {
        add(id == kNoTensor);
        if (id != kNoTensor) add_tensor(subgraph.tensors[id]);
      }
    }
  }

  void add_tensor(const Tensor& tensor) {
    const Quantization& quantization = tensor.quantization;
    add(tensor.type, tensor.shape, tensor.layout, tensor.is_variable, tensor.sparsity.has_value(),
        quantization.scales, quantization.zero_points, quantization.axis,
        reinterpret_cast<std::uintptr_t>(tensor.data.data()));
  }

  template <class Value>
  void add_one(const Value& value) {
    if constexpr (std::is_scalar_v<Value>) {
      key.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      add_one(value.size());
      key.append(reinterpret_cast<const char*>(value.data()), std::span(value).size_bytes());
    }
  }

  template <class... Values>
  void add(const Values&... values) {
    (add_one(values), ...);
  }
};

}  // namespace

std::shared_ptr<const KernelCost> ask_cost(const Target& target, const Graph& graph, OperatorRef op,
                                           const KernelChoice& kernel) {
  return ask_cost(target, graph, op, kernel, target.profile().flash);
}

std::shared_ptr<const KernelCost> ask_cost(const Target& target, const Graph& graph, OperatorRef op,
                                           const KernelChoice& kernel, const Flash& flash) {
  const PluginEstimator estimator = target.estimator(kernel);
  if (estimator.functions == nullptr || estimator.functions->estimate == nullptr ||
      is_run_by_host(graph[op])) {
    return {};
  }
  const Subgraph& subgraph = graph.subgraphs[op.subgraph];
  Options prepared;
  try {
    prepared = prepare_values(subgraph, graph[op]);
  } catch (const InputError&) {  // The model can be planned, and running it gives the cause.
    return {};
  }
  const AbiValues values(prepared);
  AbiOperator view(graph, op);
  const auto ask = [&](bool by_rows) {
    return ask_call_cost(estimator, *view.as_variant(kernel.variant), values, flash, by_rows);
  };
  try {
    const std::optional<CallCost> whole = ask(false);
    const std::optional<CallCost> by_rows =
        whole && kernel.rows != TK_ROWS_WHOLE ? ask(true) : whole;
    return whole && by_rows ? std::make_shared<const KernelCost>(KernelCost{*whole, *by_rows})
                            : nullptr;
  } catch (const InputError& error) {
    throw InputError(describe(graph, op), ": plugin ", kernel.plugin, ": ", error.what());
  }
}

std::string likeness_of(const Workload& workload, OperatorRef op) {
  return Likeness(workload.graph.subgraphs[op.subgraph], workload.graph[op], workload.kernel(op))
      .key;
}

std::shared_ptr<const KernelCost> CostBook::cost_of(const Target& target, const Graph& graph,
                                                    OperatorRef op, const KernelChoice& kernel) {
  if (target.estimator(kernel).functions == nullptr) return {};
  const Subgraph& subgraph = graph.subgraphs[op.subgraph];
  const auto [entry, is_new] = known_.try_emplace(Likeness(subgraph, graph[op], kernel).key);
  if (is_new) {
    entry->second = ask_cost(target, graph, op, kernel);
    for (const TensorId input : graph[op].inputs) {
      if (input != kNoTensor) constants_.push_back(subgraph.tensors[input].data);
    }
  }
  return entry->second;
}

void CostBook::add_costs(Workload& workload, const Target& target) {
  if (!workload.runtime.takes_any_graph) return;
  for (const SubgraphId id : workload.reachable) {
    for (OperatorRef ref{id, 0}; ref.op < std::ssize(workload.kernels[id]); ++ref.op) {
      KernelChoice& kernel = workload.kernels[id][ref.op];
      kernel.cost = cost_of(target, workload.graph, ref, kernel);
      workload.has_costs = workload.has_costs || kernel.cost != nullptr;
    }
  }
}

}  // namespace toolkit
