#include "core/search/loop_layout.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/checked.hpp"
#include "core/pack/bays.hpp"

namespace toolkit {
namespace {

/// A ring that keeps more bytes than this for each that it lends, as a long skip connection does,
/// is slow to save. So one form of the cascade does without.
constexpr std::uint64_t kMostMovedPerLent = 4;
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
             std::span<const RowSource* const> sources, const Cascade& cascade, Effort& effort)
      : workload_(workload),
        design_(design),
        sources_(sources),
        cascade_(cascade),
        effort_(effort),
        alignment_(widest_alignment(workload, cascade)) {}

  std::vector<LaidOutCascade> lay_out(std::uint64_t to_beat) {
    for (std::size_t source = 0; source < sources_.size(); ++source) add_ring(source);
    for (std::size_t stage = 0; stage < cascade_.stages.size(); ++stage) add_requests(stage);
    const auto is_long = [](const Item& item) {
      return item.buffer.kept > kMostMovedPerLent * (item.buffer.size - item.buffer.kept);
    };
    std::vector<LaidOutCascade> found;
    const auto offer = [&](const std::vector<Item>& items, std::uint64_t lasting) {
      std::optional<LaidOutCascade> one = lay_out(items, lasting, to_beat);
      if (!one) return;
      to_beat = one->bytes;
      found.push_back(*std::move(one));
    };
    if (std::ranges::any_of(items_, is_long)) {
      std::vector<Item> cheap = items_;
      std::uint64_t lasting = lasting_;
      for (const Item& item : items_) lasting += is_long(item) ? item.buffer.size : 0;
      std::erase_if(cheap, is_long);
      offer(cheap, lasting);
    }
    offer(items_, lasting_);
    return found;
  }

 private:
  /// This is a buffer that the loop needs only in a part of each turn.
  struct Item {
    BufferId id;
    pack::TurnBuffer buffer;
    std::optional<Ring> saved;  // A ring that carries rows would be this with a store.
  };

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
    std::optional<Ring> saved;
    if (ring->carried || source.op == RowSource::kStream) {
      effort_.spend(kWorkPerSavedRow * source.height);
      saved = design_.saved_ring(writer, cascade_.ticks_per_turn);
      if (!saved) {
        lasting_ += buffer.size;
        return;
      }
      buffer.size = rounded(saved->rows * source.row_size);
      buffer.kept = rounded(saved->kept_rows * source.row_size);
    }
    items_.push_back({BufferId::of({workload_.entry, source.output}), buffer, saved});
  }

  void add_requests(std::size_t index) {
    const Stage& stage = cascade_.stages[index];
    const KernelChoice& kernel = workload_.kernel({workload_.entry, stage.op});
    if (kernel.rows == TK_ROWS_ACCUMULATE) lasting_ += rounded(kernel.accumulator_size);
    if (workload_.rules.external_scratch) return;
    const std::int32_t rows = stage.pace.most_rows_in(cascade_.ticks_per_turn);
    for (std::int32_t slot = 0; slot < std::ssize(kernel.scratch); ++slot) {
      if (kernel.scratch[slot].size == 0) continue;
      items_.push_back({{BufferId::Kind::scratch, workload_.entry, stage.op, slot},
                        {index, index + 1, rounded(kernel.scratch[slot].size_for(rows))}});
    }
  }

  std::optional<LaidOutCascade> lay_out(const std::vector<Item>& items, std::uint64_t lasting,
                                        std::uint64_t to_beat) {
    std::vector<pack::TurnBuffer> buffers(items.size());
    std::ranges::transform(items, buffers.begin(), &Item::buffer);
    if (std::ranges::none_of(items, [](const Item& item) { return item.saved.has_value(); }) ||
        lasting + pack::least_turn_bytes(buffers) >= to_beat) {
      return {};
    }
    effort_.spend(kWorkPerPairOfBuffers * buffers.size() * buffers.size());
    const pack::Bays bays = pack::lay_out_bays(buffers);
    if (lasting + bays.bytes >= to_beat) return {};
    return LaidOutCascade{as_placed(items, bays.places), lasting + bays.bytes};
  }

  Cascade as_placed(const std::vector<Item>& items,
                    const std::vector<pack::BayPlace>& places) const {
    Cascade cascade = cascade_;
    std::map<std::size_t, BufferId> bases;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (places[i].offset == 0) bases.try_emplace(places[i].bay, items[i].id);
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      const BufferId id = items[i].id;
      const pack::BayPlace& place = places[i];
      const BufferId base = bases.at(place.bay);
      if (id != base) cascade.ties.push_back({id, base, place.offset});
      if (!place.has_store) continue;
      *std::ranges::find(cascade.rings, id.index, &Ring::tensor) = *items[i].saved;
      if (place.store_offset)
        cascade.ties.push_back({BufferId::of_saved_rows(id.tensor()), base, *place.store_offset});
    }
    return cascade;
  }

  const Workload& workload_;
  const CascadeDesign& design_;
  std::span<const RowSource* const> sources_;
  const Cascade& cascade_;
  Effort& effort_;
  std::uint32_t alignment_;
  std::uint64_t lasting_ = 0;  // The buffers that the loop needs throughout take so many bytes.
  std::vector<Item> items_;
};

}  // namespace

std::vector<LaidOutCascade> with_saved_rings(const Workload& workload, const CascadeDesign& design,
                                             std::span<const RowSource* const> sources,
                                             const Cascade& cascade, std::uint64_t to_beat,
                                             Effort& effort) {
  if (to_beat == 0) return {};
  return LoopLayout(workload, design, sources, cascade, effort).lay_out(to_beat);
}

}  // namespace toolkit
