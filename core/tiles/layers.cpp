#include "core/tiles/layers.hpp"

#include <algorithm>
#include <array>

#include "core/base/checked.hpp"
#include "core/edit/editor.hpp"
#include "core/plan/occupancy.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/search/ordering.hpp"

namespace toolkit::tiles {
namespace {

/// These are the kernels of a SLICE, a PAD and a CONCATENATION.
using CopyKernels = std::array<KernelChoice, 3>;

/// Asks for them on a single element that is encoded as the tensor is.
std::optional<CopyKernels> kernels_to_copy(const Tensor& tensor, const Target& target) {
  if (tensor.shape.empty() || tensor.quantization.scales.size() > 1 || tensor.sparsity ||
      tensor.encoded || tensor.is_variable) {
    return {};
  }
  Graph graph{{Subgraph{}}};
  {
    Editor editor(graph.subgraphs[0]);
    const std::size_t rank = tensor.shape.size();
    const auto element = [&] {
      return editor.add_tensor(
          {.type = tensor.type, .shape = Shape(rank, 1), .quantization = tensor.quantization});
    };
    const TensorId input = element();
    const TensorId begin = editor.add_integers("", std::vector<std::int64_t>(rank, 0));
    const TensorId size = editor.add_integers("", std::vector<std::int64_t>(rank, 1));
    const TensorId margins = editor.add_integers("", std::vector<std::int64_t>(2 * rank, 0),
                                                 {static_cast<std::int32_t>(rank), 2});
    editor.insert_before(kNoOperator, {OpCode::SLICE, {input, begin, size}, {element()}});
    editor.insert_before(kNoOperator, {OpCode::PAD, {input, margins}, {element()}});
    editor.insert_before(kNoOperator, {OpCode::CONCATENATION, {input}, {element()}});
  }
  CopyKernels kernels;
  for (OperatorId op = 0; op < std::ssize(kernels); ++op) {
    kernels[op] = target.choose(graph, {0, op});
    if (!kernels[op].supported()) return {};
  }
  return kernels;
}

class LayerReader {
 public:
  LayerReader(const Plan& plan, const Target& target)
      : plan_(plan),
        workload_(plan.workload),
        given_(workload_.graph.subgraphs[workload_.entry]),
        order_(plan.schedule.order[workload_.entry]),
        target_(target),
        records_(runtime_of(workload_).record_sizes(workload_.profile)),
        can_copy_(given_.tensors.size()) {}

  Layers read() {
    all_.graph = workload_.graph;
    all_.entry = workload_.entry;
    std::vector<Operator>& operators = all_.graph.subgraphs[all_.entry].operators;
    operators.clear();
    for (const OperatorId id : order_) operators.push_back(given_.operators[id]);
    find_lifetimes();
    for (const OperatorId id : order_) all_.layers.push_back(layer_of({all_.entry, id}));
    add_up_live_bytes();
    return std::move(all_);
  }

 private:
  void find_lifetimes() {
    const Subgraph& subgraph = all_.subgraph();
    const auto past_the_end = static_cast<OperatorId>(order_.size());
    all_.last_reader = all_.producer = producers(subgraph);
    for (const Tensor& tensor : subgraph.tensors) {
      const bool is_in_head = !tensor.is_constant() && !tensor.is_variable;
      all_.bytes.push_back(is_in_head ? align_up(tensor.size(), workload_.granule()) : 0);
    }
    for (OperatorId id = 0; id < past_the_end; ++id) {
      for (const TensorId input : subgraph.operators[id].inputs) {
        if (input != kNoTensor) all_.last_reader[input] = id;
      }
    }
    for (const TensorId output : subgraph.outputs) all_.last_reader[output] = past_the_end;
    if (!workload_.rules.keep_inputs) return;
    for (const TensorId input : subgraph.inputs) all_.last_reader[input] = past_the_end;
  }

  Overhead overhead_of(const KernelChoice& kernel) const {
    Overhead overhead{.record_bytes = records_.of_operator + records_.of_tensor};
    for (const BufferRequest& kept : kernel.persistent)
      overhead.record_bytes += align_up(kept.size, workload_.granule());
    for (const OperandNeeds& needs : kernel.inputs) {
      const bool overwrites = needs.allows(TK_SHARE_VIEW | TK_SHARE_IN_PLACE) ||
                              (workload_.rules.overlap && needs.allows(TK_SHARE_TRAIL));
      overhead.slack.push_back(overwrites ? std::optional<std::uint64_t>(0) : std::nullopt);
    }
    return overhead;
  }

  bool can_copy(TensorId id) {
    if (can_copy_[id]) return *can_copy_[id];
    const std::optional<CopyKernels> kernels = kernels_to_copy(given_.tensors[id], target_);
    if (kernels && given_.tensors[id].size() >= largest_copied_) {
      largest_copied_ = given_.tensors[id].size();
      all_.slice = overhead_of((*kernels)[0]);
      all_.pad = overhead_of((*kernels)[1]);
      all_.join = overhead_of((*kernels)[2]);
      all_.slice.record_bytes += records_.of_tensor;
      all_.pad.record_bytes += records_.of_tensor;
    }
    return can_copy_[id].emplace(kernels.has_value());
  }

  Layer layer_of(OperatorRef ref) {
    const Operator& op = workload_.graph[ref];
    const KernelChoice& kernel = workload_.kernel(ref);
    Layer layer{overhead_of(kernel)};
    layer.scratch_bytes = arena_scratch_bytes(workload_, ref, 0);
    layer.macs = count_macs(given_, op);
    if (op.outputs.size() != 1 || !kernel.supported()) return layer;
    const TensorId output = op.outputs[0];
    for (std::size_t slot = 0; slot < layer.slack.size(); ++slot) {
      const OperandNeeds& needs = kernel.inputs[slot];
      if (!layer.slack[slot] || needs.allows(TK_SHARE_VIEW | TK_SHARE_IN_PLACE)) continue;
      const std::uint64_t growth = excess(all_.bytes[output], all_.bytes[op.inputs[slot]]);
      layer.slack[slot] = excess(align_up(needs.overlap_distance, workload_.granule()), growth);
    }
    const auto is_copyable = [&](const CutInput& input) { return can_copy(op.inputs[input.slot]); };
    for (std::size_t axis = 0; axis < given_.tensors[output].shape.size(); ++axis) {
      std::optional<Cut>& cut = layer.cuts.emplace_back(cut_of(given_, op, axis));
      if (cut && !(can_copy(output) && std::ranges::all_of(cut->inputs, is_copyable))) cut.reset();
    }
    return layer;
  }

  void add_up_live_bytes() {
    // Unsigned sums wrap, so a fall can be stored as a difference too.
    std::vector<std::uint64_t>& held = all_.held_bytes;
    held.resize(order_.size() + 2);
    for (std::size_t id = 0; id < all_.bytes.size(); ++id) {
      held[all_.producer[id] + 1] += all_.bytes[id];
      held[all_.last_reader[id] + 1] -= all_.bytes[id];
    }
    held.pop_back();
    for (std::size_t step = 1; step < held.size(); ++step) held[step] += held[step - 1];

    for (OperatorId id = 0; id < std::ssize(order_); ++id) {
      const Operator& op = all_.subgraph().operators[id];
      Layer& layer = all_.layers[id];
      std::uint64_t written = 0;
      for (const TensorId output : op.outputs) written += all_.bytes[output];
      std::uint64_t shared = 0;
      for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
        const TensorId input = op.inputs[slot];
        if (input != kNoTensor && all_.last_reader[input] == id)
          shared = std::max(shared, layer.shared_bytes(slot, all_.bytes[input], written));
      }
      layer.live_bytes = held[id] + written + layer.scratch_bytes - shared;
    }
    add_callees();
  }

  /// A callee's steps follow that of its caller.
  void add_callees() {
    const std::vector<std::uint64_t> live = live_bytes_by_step(plan_);
    std::size_t begun = 0;
    for (std::size_t step = 0; step < live.size(); ++step) {
      if (plan_.timeline.steps[step].subgraph == all_.entry) {
        ++begun;
      } else if (begun != 0) {
        std::uint64_t& of_caller = all_.layers[begun - 1].live_bytes;
        of_caller = std::max(of_caller, live[step]);
      }
    }
  }

  const Plan& plan_;
  const Workload& workload_;
  const Subgraph& given_;
  const std::vector<OperatorId>& order_;
  const Target& target_;
  RecordSizes records_;
  std::vector<std::optional<bool>> can_copy_;
  std::uint64_t largest_copied_ = 0;
  Layers all_;
};

}  // namespace

std::uint64_t Overhead::shared_bytes(std::size_t slot, std::uint64_t input,
                                     std::uint64_t output) const {
  return slot < slack.size() ? excess(std::min(input, output), slack[slot]) : 0;
}

Layers layers_of(const Plan& plan, const Target& target) {
  return LayerReader(plan, target).read();
}

}  // namespace toolkit::tiles
