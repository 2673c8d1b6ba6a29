#include "core/search/sharing.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>
#include <set>

#include "core/base/checked.hpp"
#include "core/graph/geometry.hpp"
#include "core/verify/definitions.hpp"

namespace toolkit {
namespace {

class OptionFinder {
 public:
  OptionFinder(const Workload& workload, const Program& program, SubgraphId id)
      : workload_(workload),
        program_(program),
        id_(id),
        subgraph_(workload.graph.subgraphs[id]),
        has_value_(subgraph_.tensors.size()),
        memories_of_views_(subgraph_.tensors.size(), UINT32_MAX) {
    options_.storage.resize(subgraph_.tensors.size());
    std::iota(options_.storage.begin(), options_.storage.end(), 0);
    options_.reuses.resize(subgraph_.operators.size());
    for (const TensorId input : subgraph_.inputs) has_value_[input] = true;
    for (TensorId tensor = 0; tensor < std::ssize(subgraph_.tensors); ++tensor) {
      if (const BufferIndex index = program.find(BufferId::of({id, tensor})); index != kNoBuffer) {
        widest_alignment_ = std::max(widest_alignment_, program.buffers[index].alignment);
      }
    }
  }

  SharingOptions find() {
    if (!workload_.runtime.shares) return std::move(options_);
    for (OperatorId id = 0; id < std::ssize(workload_.kernels[id_]); ++id) {
      const Operator& op = subgraph_.operators[id];
      for (const TensorId output : op.outputs) has_value_[output] = true;
      if (op.code == OpCode::WHILE) find_carries(id);
      if (op.outputs.empty() || !op.callees().empty() || find_view(id)) continue;
      find_parts(id);
      if (options_.reuses[id].empty()) find_overwrites(id);
    }
    return std::move(options_);
  }

 private:
  /// Returns null for what may share with nothing.
  const Buffer* shareable(TensorId tensor) const {
    if (tensor == kNoTensor || !has_value_[tensor]) return nullptr;
    const BufferIndex index = program_.find(BufferId::of({id_, tensor}));
    if (index == kNoBuffer) return nullptr;
    const Buffer* buffer = &program_.buffers[index];
    const bool fixed =
        buffer->pinned || buffer->role == Role::state || buffer->role == Role::constant;
    return fixed ? nullptr : buffer;
  }

  /// Does as shareable(), but also returns null for an input that the caller keeps, or a view of
  /// one.
  const Buffer* expendable(TensorId tensor) const {
    const Buffer* buffer = shareable(tensor);
    return buffer != nullptr && !shareable(options_.storage[tensor])->permanent ? buffer : nullptr;
  }

  std::uint64_t rounded(const Buffer* buffer) const {
    return align_up(buffer->size, workload_.granule());
  }

  /// Returns the operator's input slots that hold the same bytes as slot `index`.
  std::vector<std::size_t> slots_like(const Operator& op, std::size_t index) const {
    std::vector<std::size_t> slots;
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      if (op.inputs[i] != kNoTensor &&
          options_.storage[op.inputs[i]] == options_.storage[op.inputs[index]]) {
        slots.push_back(i);
      }
    }
    return slots;
  }

  bool find_view(OperatorId id) {
    const Operator& op = subgraph_.operators[id];
    const Buffer* output = shareable(op.outputs[0]);
    for (std::size_t i = 0; i < op.inputs.size() && output != nullptr; ++i) {
      if (!workload_.kernel({id_, id}).inputs[i].allows(TK_SHARE_VIEW)) continue;
      const Buffer* input = shareable(op.inputs[i]);
      if (input == nullptr || input->size != output->size) continue;
      const Buffer* storage = shareable(options_.storage[op.inputs[i]]);
      if (storage->permanent && output->alignment > storage->alignment) continue;
      std::uint32_t& memories = memories_of_views_[options_.storage[op.inputs[i]]];
      if ((memories & storage->allowed_memories() & output->allowed_memories()) == 0) continue;
      memories &= output->allowed_memories();
      options_.storage[op.outputs[0]] = options_.storage[op.inputs[i]];
      return true;
    }
    return false;
  }

  void find_overwrites(OperatorId id) {
    const Operator& op = subgraph_.operators[id];
    const std::vector<OperandNeeds>& needs = workload_.kernel({id_, id}).inputs;
    const Buffer* output = shareable(op.outputs[0]);
    for (std::size_t i = 0; i < op.inputs.size() && output != nullptr; ++i) {
      if (!needs[i].allows(TK_SHARE_IN_PLACE | TK_SHARE_TRAIL)) continue;
      const Buffer* input = expendable(op.inputs[i]);
      if (input == nullptr) continue;
      const std::vector<std::size_t> slots = slots_like(op, i);
      const auto in_place = [&](std::size_t slot) { return needs[slot].allows(TK_SHARE_IN_PLACE); };
      if (std::ranges::all_of(slots, in_place) && output->size <= input->size) {
        options_.reuses[id].push_back(
            {Reuse::Kind::in_place, op.inputs[i], op.outputs[0], 0, rounded(output)});
      } else if (workload_.rules.overlap && needs[i].allows(TK_SHARE_TRAIL) && i == 0 &&
                 slots.size() == 1 && definition::has_overlap_distance(subgraph_, op)) {
        const std::uint64_t distance = align_up(needs[i].overlap_distance, workload_.granule());
        if (distance >= rounded(output)) continue;
        options_.reuses[id].push_back({Reuse::Kind::overlap, op.inputs[i], op.outputs[0], distance,
                                       std::min(rounded(output) - distance, rounded(input))});
      }
    }
  }

  /// A loop's output starts as a copy of its input, so it may as well be that input.
  void find_carries(OperatorId id) {
    if (!workload_.runtime.shares_loop_values) return;
    const Operator& op = subgraph_.operators[id];
    std::set<TensorId> taken;
    for (std::size_t i = 0; i < std::min(op.inputs.size(), op.outputs.size()); ++i) {
      const Buffer* input = expendable(op.inputs[i]);
      const Buffer* output = shareable(op.outputs[i]);
      if (input == nullptr || output == nullptr || input->size != output->size ||
          !taken.insert(options_.storage[op.inputs[i]]).second) {
        continue;
      }
      options_.reuses[id].push_back(
          {Reuse::Kind::carry, op.inputs[i], op.outputs[i], 0, rounded(output)});
    }
  }

  void find_parts(OperatorId id) {
    const Operator& op = subgraph_.operators[id];
    const auto parts = workload_.runtime.nests ? contiguous_parts(subgraph_, op) : std::nullopt;
    if (!parts) return;
    const bool joins = op.kind().access == Access::join;
    const TensorId whole = parts->whole;
    if ((joins ? shareable(whole) : expendable(whole)) == nullptr) return;
    const KernelChoice& kernel = workload_.kernel({id_, id});
    std::map<TensorId, std::size_t> uses;
    for (const TensorId input : op.inputs) {
      if (input != kNoTensor) ++uses[options_.storage[input]];
    }
    for (std::size_t i = 0; i < parts->offsets.size(); ++i) {
      const TensorId tensor = (joins ? op.inputs : op.outputs)[i];
      const Buffer* part = expendable(tensor);
      if (part == nullptr || !(joins ? kernel.inputs : kernel.outputs)[i].allows(TK_SHARE_PART) ||
          parts->offsets[i] % widest_alignment_ != 0 ||
          uses[options_.storage[joins ? tensor : whole]] > 1) {
        continue;
      }
      options_.reuses[id].push_back({joins ? Reuse::Kind::join : Reuse::Kind::split,
                                     joins ? tensor : whole, joins ? whole : tensor,
                                     parts->offsets[i], rounded(part)});
    }
  }

  const Workload& workload_;
  const Program& program_;
  SubgraphId id_;
  const Subgraph& subgraph_;
  std::vector<bool> has_value_;
  std::vector<std::uint32_t> memories_of_views_;  // All views of a storage may lie in these.
  std::uint32_t widest_alignment_ = 1;  // A part at a multiple of it suits whatever is tied to it.
  SharingOptions options_;
};

/// Walks one subgraph in its order, and takes the reuses whose input dies there.
class Chooser {
 public:
  Chooser(const Lowering& lowering, SubgraphId id, const SharingOptions& options, Rigidity rigidity,
          Sharing& sharing)
      : lowering_(lowering),
        id_(id),
        options_(options),
        rigidity_(rigidity),
        sharing_(sharing),
        confined_(options.storage.size(), true),
        roots_(options.storage) {}

  void walk(const Subgraph& subgraph) {
    const std::vector<TensorId>& storage = options_.storage;
    std::vector<OperatorId> last_reader(storage.size(), -1);
    for (const OperatorId op : lowering_.schedule.order[id_]) {
      for (const TensorId input : subgraph.operators[op].inputs) {
        if (input != kNoTensor) last_reader[storage[input]] = op;
      }
    }
    for (const TensorId output : subgraph.outputs) last_reader[storage[output]] = -1;
    spare_inputs_of_devices(subgraph, last_reader);

    for (const OperatorId op : lowering_.schedule.order[id_]) {
      for (const TensorId output : subgraph.operators[op].outputs) {
        if (storage[output] == output) continue;
        tie(output, storage[output], 0);
        sharing_.views.push_back(sharing_.ties.back());
      }
      for (const Reuse& reuse : options_.reuses[op]) {
        if (last_reader[storage[reuse.input]] == op && !take(reuse)) break;
      }
    }
    if (id_ != lowering_.program.entry) return;
    for (const Cascade& cascade : lowering_.schedule.cascades) {
      if (rigidity_ != Rigidity::views_only) take_ties(cascade);
      const std::optional<CascadeOverlap>& overlap = cascade.overlap;
      if (overlap &&
          std::ranges::count(cascade.stages, last_reader[storage[overlap->input]], &Stage::op) != 0)
        sharing_.overlaps.push_back(
            {index(overlap->output), index(overlap->input), overlap->distance});
    }
  }

 private:
  void take_ties(const Cascade& cascade) {
    const Program& program = lowering_.program;
    for (const auto& [id, base, distance] : cascade.ties) {
      const pack::Tie tie{program.find(id), program.find(base), distance};
      if (tie.buffer != kNoBuffer && tie.base != kNoBuffer &&
          distance % program.buffers[tie.buffer].alignment == 0) {
        sharing_.ties.push_back(tie);
      }
    }
  }

  /// A device reads until its wait, so no operator before that is the last reader.
  void spare_inputs_of_devices(const Subgraph& subgraph,
                               std::vector<OperatorId>& last_reader) const {
    const std::vector<OperatorId>& order = lowering_.schedule.order[id_];
    for (const auto& [call, last] : lowering_.schedule.waits) {
      if (call.subgraph != id_) continue;
      const std::span beside(std::ranges::find(order, call.op) + 1,
                             std::ranges::find(order, last) + 1);
      for (const TensorId input : subgraph.operators[call.op].inputs) {
        if (input == kNoTensor) continue;
        OperatorId& reader = last_reader[options_.storage[input]];
        if (std::ranges::count(beside, reader) != 0) reader = -1;
      }
    }
  }

  std::size_t index(TensorId tensor) const {
    return lowering_.program.find(BufferId::of({id_, tensor}));
  }
  const Buffer& buffer(TensorId tensor) const { return lowering_.program.buffers[index(tensor)]; }

  TensorId root_of(TensorId tensor) const { return roots_[options_.storage[tensor]]; }

  void tie(TensorId tensor, TensorId base, std::uint64_t distance) {
    sharing_.ties.push_back({index(tensor), index(base), distance});
  }

  /// Returns whether the operator can take more.
  bool take(const Reuse& reuse) {
    const bool confined = confined_[options_.storage[reuse.input]];
    const bool is_in_place =
        reuse.kind == Reuse::Kind::in_place || reuse.kind == Reuse::Kind::carry;
    if (reuse.kind == Reuse::Kind::overlap || (is_in_place && rigidity_ == Rigidity::relaxed)) {
      sharing_.overlaps.push_back({index(reuse.output), index(reuse.input), reuse.distance});
      return true;
    }
    if (is_in_place) {
      if (rigidity_ == Rigidity::views_only) return false;
      confined_[reuse.output] = confined && buffer(reuse.input).size == buffer(reuse.output).size;
      tie(reuse.output, reuse.input, 0);
      roots_[reuse.output] = root_of(reuse.input);
      return reuse.kind == Reuse::Kind::carry;
    }
    if (rigidity_ != Rigidity::every_tie) return false;
    if (reuse.kind == Reuse::Kind::split) {
      confined_[reuse.output] = false;
      tie(reuse.output, reuse.input, reuse.distance);
    } else if (confined) {  // Otherwise its group would run into the neighbouring parts.
      tie(root_of(reuse.input), reuse.output, reuse.distance);
    }
    return true;
  }

  const Lowering& lowering_;
  SubgraphId id_;
  const SharingOptions& options_;
  Rigidity rigidity_;
  Sharing& sharing_;
  // It says for each storage whether all that is tied to it lies within its bytes.
  std::vector<bool> confined_;
  // A buffer has one base at most, so a part is tied by the first tensor that had its bytes.
  std::vector<TensorId> roots_;
};

}  // namespace

std::vector<SharingOptions> find_sharing_options(const Workload& workload, const Program& program) {
  std::vector<SharingOptions> options(workload.graph.subgraphs.size());
  for (const SubgraphId id : workload.reachable)
    options[id] = OptionFinder(workload, program, id).find();
  return options;
}

Sharing choose_sharing(const Workload& workload, const Lowering& lowering,
                       const std::vector<SharingOptions>& options, Rigidity rigidity) {
  Sharing sharing;
  for (const SubgraphId id : workload.reachable) {
    Chooser(lowering, id, options[id], rigidity, sharing).walk(workload.graph.subgraphs[id]);
  }
  return sharing;
}

Sharing within_memories(const Program& program, Sharing sharing, bool only_alike) {
  boost::disjoint_sets_with_storage<> sets(program.planned_count);
  std::vector<std::uint32_t> memories(program.planned_count);  // Each set has them at its root.
  std::ranges::transform(program.planned(), memories.begin(), &Buffer::allowed_memories);
  const auto unite = [&](const pack::Tie& tie, bool must) {
    const std::uint32_t one = memories[sets.find_set(tie.buffer)];
    const std::uint32_t other = memories[sets.find_set(tie.base)];
    if (!must && (only_alike ? one != other : (one & other) == 0)) return false;
    sets.union_set(tie.buffer, tie.base);
    memories[sets.find_set(tie.base)] = one & other;
    return true;
  };
  for (const pack::Tie& view : sharing.views) unite(view, true);
  for (const pack::Tie& tie : std::exchange(sharing.ties, {})) {
    if (unite(tie, false)) sharing.ties.push_back(tie);
  }
  return sharing;
}

}  // namespace toolkit
