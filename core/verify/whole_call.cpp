#include "core/verify/whole_call.hpp"

#include "core/verify/copies.hpp"
#include "core/verify/definitions.hpp"
#include "core/verify/npu_call.hpp"

namespace toolkit {
namespace {

class WholeCall {
 public:
  WholeCall(Playback& playback, const Call& call)
      : playback_(playback),
        labels_(playback.labels),
        call_(call),
        subgraph_(playback.workload.graph.subgraphs[call.op.subgraph]),
        op_(subgraph_.operators[call.op.op]),
        kernel_(playback.workload.kernel(call.op)) {}

  void play() {
    read_inputs();
    std::vector<std::pair<BufferIndex, Value>> results;
    for (std::size_t slot = 0; slot < op_.outputs.size(); ++slot) {
      const BufferIndex output = playback_.whole(ref(op_.outputs[slot]), call_.outputs[slot]);
      const Value value = write_output(slot, output);
      if (subgraph_.tensors[op_.outputs[slot]].type == ElementType::resource) continue;
      results.emplace_back(output, playback_.value_of(ref(op_.outputs[slot])) = value);
    }
    for (const auto& scratch : playback_.write_scratch(call_)) {
      report_clashes(scratch.first, [](std::size_t /*input*/) { return false; });
      results.push_back(scratch);
    }
    for (const auto& [buffer, value] : results) playback_.read(buffer, value, actor());
    playback_.read_persistent(call_);
    read_copied_weights(playback_, call_);
    check_tiles(playback_, call_);
    if (call_.channel) lend(*call_.channel, results);
  }

 private:
  void lend(std::int32_t channel, const std::vector<std::pair<BufferIndex, Value>>& results) {
    Labels::Loan loan{channel, call_.op, {}, call_.persistent};
    for (std::size_t slot = 0; slot < inputs_.size(); ++slot) {
      if (inputs_[slot] == kNoBuffer) continue;
      const bool works_there = subgraph_.tensors[op_.inputs[slot]].is_variable ||
                               playback_.value_of(ref(op_.inputs[slot])) == kAnything;
      (works_there ? loan.written : loan.read).push_back(inputs_[slot]);
    }
    for (const auto& result : results) loan.written.push_back(result.first);
    std::erase(loan.written, kNoBuffer);
    labels_.lend(std::move(loan));
  }

  TensorRef ref(TensorId tensor) const { return {call_.op.subgraph, tensor}; }
  Actor actor() const { return {call_.op}; }
  const Buffer& buffer(BufferIndex index) const { return playback_.program.buffers[index]; }
  std::uint64_t offset(BufferIndex index) const { return labels_.address_of(index).offset; }

  void read_inputs() {
    for (std::size_t slot = 0; slot < op_.inputs.size(); ++slot) {
      const TensorRef tensor = ref(op_.inputs[slot]);
      if (inputs_.emplace_back(playback_.whole(tensor, call_.inputs[slot])) == kNoBuffer) continue;
      playback_.read(inputs_.back(), playback_.value_of(tensor), actor());
    }
    const bool has_known_writes = play_npu_stream(playback_, call_);
    // A kernel updates its variables in place, and works in a pinned tensor that has no value.
    for (std::size_t slot = 0; slot < inputs_.size(); ++slot) {
      if (inputs_[slot] == kNoBuffer) continue;
      Value& value = playback_.value_of(ref(op_.inputs[slot]));
      if (subgraph_.tensors[op_.inputs[slot]].is_variable) {
        value = playback_.write(inputs_[slot], actor());
        if (buffer(inputs_[slot]).id != BufferId::of(ref(op_.inputs[slot]))) report_moved(slot);
      } else if (value == kAnything && buffer(inputs_[slot]).pinned && !has_known_writes) {
        labels_.mark_workspace(inputs_[slot]);
        playback_.write(inputs_[slot], actor());
      }
    }
  }

  void report_moved(std::size_t slot) {
    playback_.faults.corruption(labels_.name(actor()), " updates ",
                                describe(playback_.workload.graph, ref(op_.inputs[slot])),
                                " outside its own buffer");
  }

  Value write_output(std::size_t slot, BufferIndex output) {
    if (output == kNoBuffer) return labels_.new_value();
    for (std::size_t input = 0; slot == 0 && input < inputs_.size(); ++input) {
      if (is_view(input, output)) return playback_.value_of(ref(op_.inputs[input]));
    }
    report_clashes(output, [&](std::size_t input) {
      return op_.inputs[input] == op_.outputs[slot] || is_pinned_on_purpose(input, output) ||
             (slot == 0 && may_overwrite(input, output)) || is_part_in_place(input, slot, output);
    });
    return playback_.write(output, actor());
  }

  template <class Allows>
  void report_clashes(BufferIndex written, Allows allows) {
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      const auto bytes =
          inputs_[input] == kNoBuffer ? std::nullopt : labels_.overlap(inputs_[input], written);
      if (!bytes || allows(input)) continue;
      playback_.faults.corruption(labels_.name(written), " overlaps ", labels_.name(inputs_[input]),
                                  " in bytes [", bytes->first, ", ", bytes->second, "), which ",
                                  labels_.name(actor()), " does not allow");
    }
  }

  bool is_view(std::size_t input, BufferIndex output) const {
    return inputs_[input] != kNoBuffer && kernel_.inputs[input].allows(TK_SHARE_VIEW) &&
           labels_.address_of(inputs_[input]) == labels_.address_of(output) &&
           buffer(inputs_[input]).size == buffer(output).size;
  }

  /// Whoever compiled a custom operator and pinned its operands knows how it reads them.
  bool is_pinned_on_purpose(std::size_t input, BufferIndex output) const {
    return buffer(inputs_[input]).pinned && buffer(output).pinned &&
           (op_.code == OpCode::CUSTOM || labels_.is_workspace(inputs_[input]));
  }

  /// Whether the kernel tolerates output 0 where it is, on top of that input.
  bool may_overwrite(std::size_t input, BufferIndex output) const {
    if (call_.tiles) {
      return input == 0 && offset(output) + tiled_overlap_distance(playback_.workload, call_) <=
                               offset(inputs_[0]);
    }
    const OperandNeeds& needs = kernel_.inputs[input];
    if (offset(output) == offset(inputs_[input]) && needs.allows(TK_SHARE_IN_PLACE)) {
      const Tensor& from = subgraph_.tensors[op_.inputs[input]];
      const Tensor& to = subgraph_.tensors[op_.outputs[0]];
      const bool broadcasts =
          op_.kind().access == Access::elementwise && from.elements() != to.elements();
      if (to.size() <= from.size() && !broadcasts) return true;
    }
    if (!playback_.workload.rules.overlap || !needs.allows(TK_SHARE_TRAIL) || input != 0) {
      return false;
    }
    const auto distance = definition::overlap_distance(subgraph_, op_);
    return distance &&
           offset(output) + std::max(*distance, needs.overlap_distance) <= offset(inputs_[input]);
  }

  /// Whether, of that input and that output, one is a part of the other and sits at its place.
  bool is_part_in_place(std::size_t input, std::size_t slot, BufferIndex output) {
    if (!parts_) parts_ = definition::parts_of(subgraph_, op_);
    if (!parts_) return false;
    if (parts_->joins) {
      return slot == 0 && kernel_.inputs[input].allows(TK_SHARE_PART) &&
             offset(inputs_[input]) == offset(output) + parts_->offsets[input];
    }
    return input == parts_->whole_input && kernel_.outputs[slot].allows(TK_SHARE_PART) &&
           offset(output) == offset(inputs_[input]) + parts_->offsets[slot];
  }

  Playback& playback_;
  Labels& labels_;
  const Call& call_;
  const Subgraph& subgraph_;
  const Operator& op_;
  const KernelChoice& kernel_;
  std::vector<BufferIndex> inputs_;
  std::optional<definition::Parts> parts_;
};

}  // namespace

void play_whole_call(Playback& playback, const Call& call) {
  if (playback.check_claims(call)) WholeCall(playback, call).play();
}

}  // namespace toolkit
