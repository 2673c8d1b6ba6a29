#include "core/search/loop_layout.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "core/base/checked.hpp"
#include "core/pack/bays.hpp"

namespace toolkit {
namespace {

constexpr std::uint64_t kWorkPerSavedRow = 25;
constexpr std::uint64_t kWorkPerPairOfBuffers = 12;

/// Sizes that are multiples of this keep all of the loop's buffers aligned.
std::uint32_t widest_alignment(const Workload& workload, const Cascade& cascade) {
  std::uint32_t widest = workload.granule();
  for (const Stage& stage : cascade.stages) {
    const KernelChoice& kernel = workload.kernel({workload.entry, stage.op});
    for (const OperandNeeds& needs : kernel.inputs) widest = std::max(widest, needs.alignment);
    for (const OperandNeeds& needs : kernel.outputs) widest = std::max(widest, needs.alignment);
    for (const BufferRequest& request : kernel.scratch)
      widest = std::max(widest, request.alignment);
  }
  return widest;
}

class LoopLayout {
 public:
  LoopLayout(const Workload& workload, const CascadeDesign& design,
             std::span<const RowSource* const> sources, Cascade& cascade, Effort& effort)
      : workload_(workload),
        design_(design),
        sources_(sources),
        cascade_(cascade),
        effort_(effort),
        alignment_(widest_alignment(workload, cascade)) {}

  std::optional<std::uint64_t> lay_out(std::uint64_t to_beat) {
    for (std::size_t source = 0; source < sources_.size(); ++source) add_ring(source);
    for (std::size_t stage = 0; stage < cascade_.stages.size(); ++stage) add_requests(stage);
    if (saved_.empty() || lasting_ + pack::least_turn_bytes(buffers_) >= to_beat) return {};
    effort_.spend(kWorkPerPairOfBuffers * buffers_.size() * buffers_.size());
    const pack::Bays bays = pack::lay_out_bays(buffers_);
    if (lasting_ + bays.bytes >= to_beat) return {};
    apply(bays);
    return lasting_ + bays.bytes;
  }

 private:
  std::uint64_t rounded(std::uint64_t bytes) const { return align_up(bytes, alignment_); }

  /// A stream is read just before the first stage.
  std::size_t stage_of(std::size_t source) const {
    return source - std::min(source, cascade_.streams.size());
  }

  void add_ring(std::size_t writer) {
    const RowSource& source = *sources_[writer];
    const Ring* ring = cascade_.ring_of(source.output);
    if (ring == nullptr) return;
    const std::vector<std::size_t>& readers = design_.readers_of(writer);
    pack::TurnBuffer buffer{stage_of(writer),
                            stage_of(readers.empty() ? writer : readers.back()) + 1,
                            rounded(ring->rows * source.row_size)};
    if (ring->carried || source.op == RowSource::kStream) {
      effort_.spend(kWorkPerSavedRow * source.height);
      const std::optional<Ring> saved = design_.saved_ring(writer, cascade_.ticks_per_turn);
      if (!saved) {
        lasting_ += buffer.size;
        return;
      }
      buffer.size = rounded(saved->rows * source.row_size);
      buffer.kept = rounded(saved->kept_rows * source.row_size);
      saved_[buffers_.size()] = *saved;
    }
    buffers_.push_back(buffer);
    ids_.push_back(BufferId::of({workload_.entry, source.output}));
  }

  void add_requests(std::size_t index) {
    const Stage& stage = cascade_.stages[index];
    const KernelChoice& kernel = workload_.kernel({workload_.entry, stage.op});
    if (kernel.rows == TK_ROWS_ACCUMULATE) lasting_ += rounded(kernel.accumulator_size);
    if (workload_.rules.external_scratch) return;
    const std::int32_t rows = stage.pace.most_rows_in(cascade_.ticks_per_turn);
    for (std::int32_t slot = 0; slot < std::ssize(kernel.scratch); ++slot) {
      if (kernel.scratch[slot].size == 0) continue;
      buffers_.push_back({index, index + 1, rounded(kernel.scratch[slot].size_for(rows))});
      ids_.push_back({BufferId::Kind::scratch, workload_.entry, stage.op, slot});
    }
  }

  void apply(const pack::Bays& bays) {
    std::map<std::size_t, BufferId> bases;
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      if (bays.places[i].offset == 0) bases.try_emplace(bays.places[i].bay, ids_[i]);
    }
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      const pack::BayPlace& place = bays.places[i];
      const BufferId base = bases.at(place.bay);
      if (ids_[i] != base) cascade_.ties.push_back({ids_[i], base, place.offset});
      if (!place.has_store) continue;
      *std::ranges::find(cascade_.rings, ids_[i].index, &Ring::tensor) = saved_.at(i);
      if (place.store_offset) {
        cascade_.ties.push_back(
            {BufferId::of_saved_rows(ids_[i].tensor()), base, *place.store_offset});
      }
    }
  }

  const Workload& workload_;
  const CascadeDesign& design_;
  std::span<const RowSource* const> sources_;
  Cascade& cascade_;
  Effort& effort_;
  std::uint32_t alignment_;
  std::uint64_t lasting_ = 0;  // The buffers that the loop needs throughout take so many bytes.
  std::vector<pack::TurnBuffer> buffers_;  // These two have an entry for each other buffer.
  std::vector<BufferId> ids_;
  std::map<std::size_t, Ring> saved_;  // It has the rings among them as they are with a store.
};

}  // namespace

std::optional<std::uint64_t> save_rings(const Workload& workload, const CascadeDesign& design,
                                        std::span<const RowSource* const> sources,
                                        std::uint64_t to_beat, Cascade& cascade, Effort& effort) {
  if (to_beat == 0) return {};
  return LoopLayout(workload, design, sources, cascade, effort).lay_out(to_beat);
}

}  // namespace toolkit
