// This is TensorFlow Lite Micro, unmodified, with an offline plan in the model's metadata.
#include <algorithm>

#include "core/base/checked.hpp"
#include "core/edit/editor.hpp"
#include "core/formats/tflm_offsets.hpp"
#include "core/pack/greedy.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/runtimes/tflm_bookkeeping.hpp"

namespace toolkit {
namespace {

constexpr std::uint32_t kTflmGranule = 16;

/// They only carry quantisation, and TFLM fails to allocate if one has a size.
std::size_t empty_intermediates(Graph& graph) {
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    for (Operator& op : subgraph.operators) {
      for (TensorId& id : op.intermediates) {
        const Tensor& sized = subgraph.tensors[id];
        if (sized.size() == 0) continue;
        // The tensor may be an operand too, so the operator gets one of its own.
        Tensor empty{.type = sized.type, .shape = {0}, .origin = sized.origin};
        if (sized.quantization.scales.size() == 1) empty.quantization = sized.quantization;
        id = static_cast<TensorId>(subgraph.tensors.size());
        subgraph.tensors.push_back(std::move(empty));
        ++count;
      }
    }
  }
  if (count != 0) remove_unused_tensors(graph);
  return count;
}

void mend_for_tflm(Rewritten& state, const ModelFile& model, const RewriteSettings& /*settings*/,
                   bool as_stored) {
  record_changes(state, "intermediate tensors emptied", empty_intermediates);
  if (model.has_data_past_flatbuffer) {
    record_changes(state, "data past the flatbuffer moved into it", [](Graph&) { return 1U; });
  }
  if (as_stored && !state.changes.empty()) {
    throw TargetError("TFLM cannot load the model as it is stored; plan it again, to have the ",
                      state.changes.front().what);
  }
}

/// TFLM puts a variable in the tail if this tensor has no offset. It should be the variable itself,
/// but TFLM looks the variable's index up without adding the earlier subgraphs' tensors.
TensorRef tail_decider(const Graph& graph, TensorRef variable) {
  TensorRef decider{0, variable.tensor};
  while (decider.tensor >= std::ssize(graph.subgraphs[decider.subgraph].tensors)) {
    decider.tensor -= static_cast<TensorId>(graph.subgraphs[decider.subgraph++].tensors.size());
  }
  return decider;
}

/// Returns whether our plan gives TFLM an offset for the tensor. A variable has none, and goes to
/// the tail, unless TFLM would leave it unallocated there.
bool has_offset(const Workload& workload, TensorRef ref) {
  const Tensor& tensor = workload.graph[ref];
  if (workload.pinned.contains(ref)) return true;
  if (tensor.is_constant() || tensor.size() == 0) return false;
  return !tensor.is_variable ||
         (ref.subgraph != 0 && has_offset(workload, tail_decider(workload.graph, ref)));
}

void fit_to_tflm(Workload& workload, const Target& /*target*/) {
  const Graph& graph = workload.graph;
  for (SubgraphId id = 0; id < std::ssize(graph.subgraphs); ++id) {
    for (TensorRef ref{id, 0}; ref.tensor < std::ssize(graph.subgraphs[id].tensors); ++ref.tensor) {
      if (graph[ref].is_variable && has_offset(workload, ref)) {
        workload.demands[BufferId::of(ref)].in_arena = true;
      }
    }
  }
  workload.bookkeeping =
      estimate_tflm_bookkeeping(graph, workload.kernels, workload.profile.pointer_bits / 8);
}

/// TFLM never sizes the scratch of such a subgraph, and uses an uninitialised size and pointer.
void check_uncalled_scratch(const Workload& workload) {
  for (SubgraphId id = 0; id < std::ssize(workload.graph.subgraphs); ++id) {
    if (std::ranges::count(workload.reachable, id) != 0) continue;
    for (OperatorId op = 0; op < std::ssize(workload.kernels[id]); ++op) {
      if (workload.kernels[id][op].scratch.empty()) continue;
      throw TargetError(describe(workload.graph, OperatorRef{id, op}),
                        " asks for scratch in a subgraph that never runs, which TFLM cannot ",
                        "allocate safely; export the model with one signature, or use --runtime ",
                        "native");
    }
  }
}

/// Places the largest first, into the lowest gap. TFLM knows nothing of permanence: to it a buffer
/// is free after its last use.
void place_as_tflm_does(const Lowering& lowering, const std::vector<PlacedBy>& placed_by,
                        Placement& placement) {
  pack::Problem problem;
  std::vector<BufferIndex> members;
  // Of two equal sizes, TFLM places the later first.
  for (BufferIndex index = placed_by.size(); index-- > 0;) {
    const Buffer& buffer = lowering.program.buffers[index];
    if (!buffer.in_arena || placed_by[index] == PlacedBy::nobody_yet) continue;
    // Tensors that nothing uses are all alive together, before the run.
    const Lifetime used = lowering.timeline.uses[index];
    const Lifetime life = used.empty() ? Lifetime{-1, 0} : used;
    const bool fixed = placed_by[index] == PlacedBy::plan;
    members.push_back(index);
    problem.buffers.push_back({life.lower, life.upper, align_up(buffer.size, kTflmGranule), 1,
                               fixed ? std::optional(placement[index].offset) : std::nullopt});
  }
  const pack::Offsets offsets = pack::greedy_by_size(problem, pack::Gap::lowest);
  for (std::size_t i = 0; i < members.size(); ++i) placement[members[i]].offset = offsets[i];
}

Metadata offsets_table(const Plan& plan) {
  TensorOffsets offsets;
  for (const Subgraph& subgraph : plan.workload.graph.subgraphs) {
    offsets.emplace_back(subgraph.tensors.size());
  }
  for (BufferIndex index = 0; index < plan.program.planned_count; ++index) {
    const Buffer& buffer = plan.program.buffers[index];
    if (buffer.id.kind == BufferId::Kind::tensor && buffer.in_arena) {
      offsets[buffer.id.subgraph][buffer.id.index] = plan.placement[index].offset;
    }
  }
  for (const auto& [ref, offset] : plan.workload.pinned) offsets[ref.subgraph][ref.tensor] = offset;
  return encode_tflm_offsets(offsets);
}

void place_the_rest_as_tflm_does(const Workload& workload, const StoredPlan& stored,
                                 Lowering& lowering, std::vector<PlacedBy>& placed_by,
                                 Placement& placement) {
  for (BufferIndex index = 0; index < placed_by.size(); ++index) {
    if (placed_by[index] == PlacedBy::plan) continue;
    placed_by[index] = PlacedBy::runtime;
    Buffer& buffer = lowering.program.buffers[index];
    if (buffer.role != Role::state || buffer.id.kind != BufferId::Kind::tensor) continue;
    const TensorRef decider = tail_decider(workload.graph, buffer.id.tensor());
    if (stored.addresses.contains(BufferId::of(decider))) {
      throw InputError("TFLM would not allocate the variable ", describe(workload, buffer.id),
                       ": it needs an offset, since ", describe(workload.graph, decider),
                       " has one");
    }
    buffer.in_arena = false;
  }
  place_as_tflm_does(lowering, placed_by, placement);
}

}  // namespace

constinit const Runtime kTflm{
    {.name = "tflm",
     .takes_any_graph = false,
     .takes_any_entry = false,
     .converts_layouts = false,
     .tiles = false,
     .drives_devices = false,
     .prepares_every_subgraph = true,
     .granule = kTflmGranule,
     .most_bytes = INT32_MAX,
     .spreads_over_memories = false,
     .can_access_aligned_only = false,
     .overlaps_by_default = false,
     .nests = false,
     .shares_loop_values = false,
     .takes_callers_memory = false,
     .constants_in_arena = RuntimeRules::Constants::never,
     .holds_over_reads = false,
     .allocates_unused_tensors = true,
     .holds_kernel_state = true},
    {.file_format = Format::tflite,
     .title = "TFLM",
     .unsupported_advice = "\nOr try --runtime native, which has some kernels that TFLM lacks.",
     .mend = mend_for_tflm,
     .fit = fit_to_tflm,
     .check = check_uncalled_scratch,
     .place_own = place_as_tflm_does,
     .plan_table = offsets_table,
     .place_the_rest = place_the_rest_as_tflm_does,
     .record_sizes = tflm_record_sizes}};

}  // namespace toolkit
