#include "core/runtimes/tflm_bookkeeping.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "core/runtimes/tflm_structs.hpp"

namespace toolkit {
namespace {

/// These are sizes of TFLM's structs, built with TF_LITE_STATIC_MEMORY and 4-byte enums.
struct StructSizes {
  std::uint64_t pointer;
  // These are the arena's, the model's and the options', and the planner.
  std::uint64_t allocators;
  std::uint64_t subgraph;
  std::uint64_t eval_tensor;
  std::uint64_t node;
  std::uint64_t full_tensor;
  std::uint64_t quantization;
  std::uint64_t variable_table;
  std::uint64_t variable;
  std::uint64_t scratch_request;
  std::uint64_t lifetime;
};

constexpr StructSizes kDevice{4, 120, 8, 12, 32, 40, 12, 12, 20, 12, 24};
/// These are as TFLM's Python package is built: with compression, and allocators that record their
/// use. They hold up to October 2026.
constexpr StructSizes kHost{8, 464, 24, 24, 64, 64, 24, 16, 40, 16, 32};

/// Those that TFLM keeps private are counted in pointers.
constexpr std::pair<std::uint64_t StructSizes::*, const char*> kSizesInBuild[] = {
    {&StructSizes::pointer, "sizeof(void*)"},
    {&StructSizes::allocators,
     "sizeof(tflite::SingleArenaBufferAllocator) + sizeof(tflite::MicroAllocator) +\n"
     "               sizeof(tflite::GreedyMemoryPlanner) + 2 * sizeof(void*)"},
    {&StructSizes::subgraph, "sizeof(tflite::SubgraphAllocations)"},
    {&StructSizes::eval_tensor, "sizeof(TfLiteEvalTensor)"},
    {&StructSizes::node, "sizeof(tflite::NodeAndRegistration)"},
    {&StructSizes::full_tensor, "sizeof(TfLiteTensor)"},
    {&StructSizes::quantization, "sizeof(TfLiteAffineQuantization)"},
    {&StructSizes::variable_table, "sizeof(void*) + 2 * sizeof(int)"},
    {&StructSizes::variable, "5 * sizeof(void*)"},
    {&StructSizes::scratch_request, "sizeof(tflite::internal::ScratchBufferRequest)"},
    {&StructSizes::lifetime, "sizeof(tflite::AllocationInfo)"},
};

constexpr std::uint64_t kPlannerBytesPerBuffer = 40;
/// The list of scratch requests always has room for those of one more operator.
constexpr std::uint64_t kSpareScratchRequests = 12;

std::uint64_t padded(std::uint64_t bytes, std::uint64_t unit = 16) {
  return (bytes + unit - 1) / unit * unit;
}

/// Returns the size of a TfLiteTensor, which unlike the usual record has a copy of the zero points.
std::uint64_t full_tensor_bytes(const Tensor& tensor, const StructSizes& layout) {
  const std::uint64_t channels = tensor.quantization.scales.size();
  if (channels == 0) return layout.full_tensor;
  return layout.full_tensor + layout.quantization + padded(4 * (channels + 1), layout.pointer);
}

std::uint64_t full_tensor_bytes(const Subgraph& subgraph, const std::vector<TensorId>& tensors,
                                const StructSizes& layout) {
  std::uint64_t bytes = 0;
  for (const TensorId id : tensors) {
    if (id != kNoTensor) bytes += full_tensor_bytes(subgraph.tensors[id], layout);
  }
  return bytes;
}

std::uint64_t variable_table_bytes(const Graph& graph, const StructSizes& layout) {
  std::set<std::pair<std::string, std::string>> names;
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      if (op.code != OpCode::VAR_HANDLE) continue;
      names.emplace(op.options.text("container"), op.options.text("shared_name"));
    }
  }
  return names.empty() ? 0 : padded(layout.variable_table) + padded(layout.variable * names.size());
}

/// Returns the allocations of the tail, in TFLM's order. Each `padded` ends at one that is
/// 16-aligned.
std::uint64_t tail_bytes(const Graph& graph, std::uint64_t kernel_bytes,
                         std::uint64_t scratch_count, const StructSizes& layout) {
  std::uint64_t bytes = layout.allocators;
  if (const auto table = variable_table_bytes(graph, layout)) bytes = padded(bytes) + table;
  for (const Subgraph& subgraph : graph.subgraphs) {
    bytes += layout.subgraph + layout.eval_tensor * subgraph.tensors.size() +
             layout.node * subgraph.operators.size();
  }
  bytes = padded(bytes) + kernel_bytes + padded(layout.pointer * scratch_count);
  const Subgraph& entry = graph.subgraphs.front();
  for (const auto* ends : {&entry.inputs, &entry.outputs}) {
    bytes = padded(bytes + layout.pointer * ends->size()) + full_tensor_bytes(entry, *ends, layout);
  }
  return padded(bytes);
}

/// Returns the most that preparing one operator borrows. A temporary tensor's space is not reused
/// before the next operator, and many kernels fetch their operands twice; the LSTM does not.
std::uint64_t preparing_bytes(const Graph& graph, const StructSizes& layout) {
  std::uint64_t most = 0;
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      const std::uint64_t fetches = op.code == OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM ? 1 : 2;
      const std::uint64_t operands = full_tensor_bytes(subgraph, op.inputs, layout) +
                                     full_tensor_bytes(subgraph, op.outputs, layout);
      most = std::max(most, fetches * operands);
    }
  }
  return most;
}

/// Returns what TFLM's planner borrows, with or without an offline plan.
std::uint64_t planning_bytes(const Graph& graph, std::uint64_t scratch_count,
                             const StructSizes& layout) {
  std::uint64_t lifetimes = scratch_count;
  std::uint64_t placed = scratch_count;
  for (const Subgraph& subgraph : graph.subgraphs) {
    lifetimes += subgraph.tensors.size();
    placed +=
        subgraph.tensors.size() - std::ranges::count_if(subgraph.tensors, &Tensor::is_constant);
  }
  return padded(layout.pointer * graph.subgraphs.size() + layout.lifetime * lifetimes) +
         padded(kPlannerBytesPerBuffer * placed);
}

std::uint64_t persistent_kernel_bytes(const KernelChoices& kernels) {
  std::uint64_t bytes = 0;
  for (const auto& choices : kernels) {
    for (const KernelChoice& choice : choices) {
      for (const BufferRequest& buffer : choice.persistent) bytes += padded(buffer.size);
    }
  }
  return bytes;
}

Bookkeeping bookkeeping_with(const Graph& graph, const KernelChoices& kernels,
                             const StructSizes& layout) {
  std::uint64_t scratch_count = 0;
  for (const auto& choices : kernels) {
    for (const KernelChoice& choice : choices) scratch_count += choice.scratch.size();
  }
  const std::uint64_t kernel_bytes = persistent_kernel_bytes(kernels);
  const std::uint64_t requests = layout.scratch_request * (scratch_count + kSpareScratchRequests);
  const std::uint64_t borrowed =
      std::max(preparing_bytes(graph, layout), planning_bytes(graph, scratch_count, layout));
  return {.persistent_bytes = tail_bytes(graph, kernel_bytes, scratch_count, layout),
          .temporary_bytes = padded(requests) + padded(borrowed)};
}

}  // namespace

Bookkeeping estimate_tflm_bookkeeping(const Graph& graph, const KernelChoices& kernels,
                                      std::uint32_t pointer_bytes) {
  return bookkeeping_with(graph, kernels, pointer_bytes == 8 ? kHost : kDevice);
}

RecordSizes tflm_record_sizes(const Profile& profile) {
  const StructSizes& layout = profile.pointer_bits == 64 ? kHost : kDevice;
  return {.of_operator = layout.node, .of_tensor = layout.eval_tensor};
}

std::vector<TflmStructUse> tflm_struct_uses(const Graph& graph, const KernelChoices& kernels,
                                            std::uint32_t pointer_bytes) {
  const StructSizes& layout = pointer_bytes == 8 ? kHost : kDevice;
  const Bookkeeping assumed = bookkeeping_with(graph, kernels, layout);
  std::vector<TflmStructUse> uses;
  for (const auto& [member, size_in_build] : kSizesInBuild) {
    // A struct that dwarfs all else shows how often it counts.
    constexpr std::uint64_t kDwarfing = std::uint64_t{1} << 32;
    StructSizes grown = layout;
    grown.*member = kDwarfing;
    const Bookkeeping probe = bookkeeping_with(graph, kernels, grown);
    const auto count = [&](std::uint64_t Bookkeeping::* figure) {
      return (probe.*figure + kDwarfing / 2 - assumed.*figure) / kDwarfing;
    };
    uses.push_back({size_in_build, layout.*member, count(&Bookkeeping::persistent_bytes),
                    count(&Bookkeeping::temporary_bytes)});
    // The kernels' own structs are private. At worst they hold nothing but pointers.
    if (member == &StructSizes::pointer)
      uses.back().persistent_count += persistent_kernel_bytes(kernels) / layout.pointer;
  }
  return uses;
}

}  // namespace toolkit
