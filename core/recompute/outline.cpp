#include "core/recompute/outline.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <numeric>
#include <set>
#include <tuple>

#include "core/lower/lower.hpp"
#include "core/order/flow.hpp"
#include "core/search/row_access.hpp"
#include "core/search/segments.hpp"

namespace toolkit {
namespace {

/// Asking the plugins about an operator and lowering it take about this much.
constexpr std::uint64_t kWorkPerOperator = 60'000;
constexpr std::uint64_t kNoLimitOnCalls = UINT64_MAX;

/// Two cascades that are taken for one cost a poor choice, and never a wrong plan.
std::uint64_t mixed(std::uint64_t hash, std::int64_t value) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return (std::rotl(hash, 23) ^ static_cast<std::uint64_t>(value)) * kGoldenRatio + 1;
}

std::int64_t hash_of(const Subgraph& subgraph, const Operator& op) {
  std::uint64_t hash = mixed(static_cast<std::uint64_t>(op.code), op.origin.index);
  for (const auto* ids : {&op.inputs, &op.outputs}) {
    for (const TensorId id : *ids) {
      if (id == kNoTensor) continue;
      const Shape& shape = subgraph.tensors[id].shape;
      hash = std::accumulate(shape.begin(), shape.end(), hash, mixed);
    }
  }
  return static_cast<std::int64_t>(hash);
}

Ordering stored_ordering(const Workload& workload, Effort& effort) {
  const Lowering stored = lower(workload, stored_schedule(workload));
  return choose_order(workload, stored, find_sharing_options(workload, stored.program), effort,
                      Reordering::none);
}

}  // namespace

/// It goes forward on whatever keeps within a level, and raises that only when nothing does. A
/// cascade is designed when its bound comes within the level.
class Outliner::Search {
 public:
  Search(Outliner& owner, const Workload& workload, std::uint64_t limit)
      : owner_(owner),
        entry_(workload.graph.subgraphs[workload.entry]),
        limit_(std::min<std::uint64_t>(limit, INT64_MAX / 2)),
        ordering_(stored_ordering(workload, owner.effort_)),
        flow_(ordering_.entry_problem),
        timeline_(flow_, ordering_.entry_sequence),
        streamed_(owner.streams_ ? inputs_to_stream(workload) : std::vector<TensorId>()),
        supply_(supply_segments(workload, ordering_, streamed_, kNoLimitOnCalls, owner.effort_)),
        singles_(supply_->single_steps()),
        arrivals_(entry_.operators.size() + 1) {
    for (const Operator& op : entry_.operators) hashes_.push_back(hash_of(entry_, op));
  }

  std::optional<Outline> find() {
    arrive({});
    while (!arrivals_.back()) {
      if (!owner_.effort_.spend(100)) return {};
      if (within_.empty()) {
        if (above_.empty() || above_.begin()->first > limit_) return {};
        level_ = above_.begin()->first;
        while (!above_.empty() && above_.begin()->first == level_)
          within_.insert(above_.extract(above_.begin()).mapped());
      }
      const Way way = within_.extract(within_.begin()).value();
      if (arrivals_[way.end]) continue;
      if (way.is_designed) {
        arrive(way);
      } else {
        design(way);
      }
    }
    return trace_back();
  }

 private:
  struct Way {
    std::size_t first = 0;
    std::size_t end = 0;
    std::uint64_t load = 0;  // It is a bound until the way is designed.
    bool is_designed = false;
    const Design* cascade = nullptr;

    /// The one that needs no work is first, and then the shortest from the furthest boundary.
    bool operator<(const Way& other) const {
      return std::tuple(other.is_designed, other.first, end, load) <
             std::tuple(is_designed, first, other.end, other.load);
    }
  };

  std::int64_t live_before(std::size_t step) const {
    return static_cast<std::int64_t>(timeline_.live_before(step));
  }

  void offer(const Way& way) {
    if (way.load > level_) {
      above_.emplace(way.load, way);
    } else {
      within_.insert(way);
    }
  }

  void arrive(const Way& by) {
    const std::size_t at = by.end;
    arrivals_[at] = by;
    if (at == entry_.operators.size()) return;
    for (const Segment& single : singles_.by_last_step[at]) offer({at, at + 1, single.load, true});
    for (const Stretch& stretch : supply_->stretches_from(at, limit_))
      offer({stretch.first, stretch.end, stretch.bound});
  }

  /// What is live at its two ends stands for which of its tensors must be whole.
  void design(Way way) {
    const std::uint64_t key =
        std::accumulate(hashes_.data() + way.first, hashes_.data() + way.end,
                        mixed(0, live_before(way.end) - live_before(way.first)), mixed);
    const auto [known, is_new] = owner_.designs_.try_emplace(key);
    Design& smallest = known->second;
    const std::int64_t room = static_cast<std::int64_t>(limit_) + 1 - live_before(way.first);
    if (is_new || (!smallest.exists && smallest.bytes < room)) smallest = designed(way, room);
    if (!smallest.exists) return;
    way.load = static_cast<std::uint64_t>(
        std::max<std::int64_t>(live_before(way.first) + smallest.bytes, 0));
    way.is_designed = true;
    way.cascade = &smallest;
    offer(way);
  }

  Design designed(const Way& way, std::int64_t room) const {
    const std::vector<Segment> segments =
        supply_->tight_cascades({way.first, way.end, way.load}, limit_ + 1);
    if (segments.empty()) return {.bytes = room};
    const Segment& smallest = *std::ranges::min_element(segments, {}, &Segment::load);
    Design design{true, static_cast<std::int64_t>(smallest.load) - live_before(way.first)};
    for (std::size_t step = way.first; step < way.end; ++step) {
      const TensorId output = entry_.operators[step].outputs[0];
      const Ring* ring = smallest.cascade->ring_of(output);
      design.ring_bytes.push_back(ring != nullptr ? ring->rows * row_bytes(entry_.tensors[output])
                                                  : 0);
    }
    return design;
  }

  Outline trace_back() const {
    Outline outline{.ring_bytes = std::vector<std::uint64_t>(entry_.operators.size())};
    for (std::size_t end = entry_.operators.size(); end != 0; end = arrivals_[end]->first) {
      const Way& way = *arrivals_[end];
      outline.legs.push_back({static_cast<OperatorId>(way.first), static_cast<OperatorId>(end),
                              way.load, timeline_.live_before(way.first)});
      if (way.cascade == nullptr || way.cascade->ring_bytes.size() != end - way.first) continue;
      std::ranges::copy(way.cascade->ring_bytes, &outline.ring_bytes[way.first]);
    }
    std::ranges::reverse(outline.legs);
    return outline;
  }

  Outliner& owner_;
  const Subgraph& entry_;
  std::uint64_t limit_;
  Ordering ordering_;
  order::Flow flow_;
  order::Timeline timeline_;
  std::vector<TensorId> streamed_;
  std::unique_ptr<SegmentSupply> supply_;
  Segments singles_;
  std::vector<std::int64_t> hashes_;
  std::vector<std::optional<Way>> arrivals_;  // Each boundary between steps has one, once reached.
  std::uint64_t level_ = 0;
  std::set<Way> within_;
  std::multimap<std::uint64_t, Way> above_;
};

std::optional<Outline> Outliner::outline(const Workload& workload, std::uint64_t limit) {
  const std::size_t operators = workload.graph.subgraphs[workload.entry].operators.size();
  if (operators == 0 || !effort_.spend(kWorkPerOperator * operators)) return {};
  return Search(*this, workload, limit).find();
}

}  // namespace toolkit
