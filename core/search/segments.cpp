#include "core/search/segments.hpp"

#include <algorithm>
#include <map>

#include "core/base/checked.hpp"
#include "core/base/limits.hpp"
#include "core/order/flow.hpp"
#include "core/plan/budgets.hpp"
#include "core/search/cascade_costs.hpp"
#include "core/search/cascade_design.hpp"
#include "core/search/cascade_overlap.hpp"
#include "core/search/loop_layout.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kSmallGraph = 40;  // It counts steps.
constexpr std::int32_t kBands[] = {1, 2, 4, 8, 16};
constexpr std::int32_t kBandPastTwoStrides = 4;
constexpr std::uint64_t kWorkPerRow = 25;
constexpr std::uint64_t kAnyLoad = UINT64_MAX;

class SegmentFinder final : public SegmentSupply {
 public:
  SegmentFinder(const Workload& workload, const Ordering& ordering,
                const std::vector<TensorId>& streamed, std::uint64_t longest_call, Effort& effort)
      : workload_(workload),
        costs_(workload, longest_call),
        subgraph_(workload.graph.subgraphs[workload.entry]),
        order_(ordering.order[workload.entry]),
        storage_(ordering.entry_storage),
        streamed_outputs_(outputs_to_stream(workload)),
        problem_(without_streams(ordering, subgraph_, streamed, streamed_outputs_)),
        flow_(problem_),
        timeline_(flow_, ordering.entry_sequence),
        effort_(effort),
        sources_(order_.size()) {
    for (const TensorId input : streamed) streams_.emplace_back(workload, input);
    for (std::size_t step = 0; step < order_.size(); ++step) {
      for (const TensorId input : op(step).inputs) {
        if (input == kNoTensor || std::ranges::count(streamed, storage_[input]) == 0) continue;
        first_stream_reader_ = std::min(first_stream_reader_, step);
        streams_end_ = step + 1;
      }
      if (!effort_.spend(100) && !must_run_by_rows(step)) continue;
      if (auto access = row_access(workload, {workload.entry, order_[step]})) {
        effort_.spend(kWorkPerRow * access->reads.size());
        sources_[step].emplace(workload, order_[step], std::move(*access));
      }
    }
  }

  Segments single_steps() override {
    Segments segments{std::vector<std::vector<Segment>>(order_.size()), lower_bound()};
    for (std::size_t step = 0; step < order_.size(); ++step) {
      if (!sources_[step]) floor_ = std::max(floor_, timeline_.moves[step].cost);
      if (reads_streams(step, step + 1)) continue;
      if (sources_[step] && must_run_by_rows(step))
        add_cascades(step, step + 1, kAnyLoad, segments);
      if (segments.by_last_step[step].empty())
        segments.by_last_step[step].push_back(whole_step(step));
    }
    for (std::size_t step = 0; step < order_.size(); ++step) add_lone_stage(step, segments);
    return segments;
  }

  Segments find() {
    Segments segments = single_steps();
    // Short cascades come first, so that the effort is spread over the whole graph.
    std::vector<std::size_t> firsts;
    for (std::size_t step = 0; step < order_.size(); ++step) {
      if (sources_[step] && is_narrowest(step, step - 1)) firsts.push_back(step);
    }
    for (std::size_t length = 1; length <= kLongestCascade && !effort_.exhausted(); ++length) {
      std::erase_if(firsts, [&](std::size_t first) {
        return effort_.exhausted() || !extend(first, first + length, segments);
      });
    }
    return segments;
  }

  std::vector<Stretch> stretches_from(std::size_t first, std::uint64_t limit) override {
    std::vector<Stretch> stretches;
    if (!sources_[first] || !is_narrowest(first, first - 1)) return stretches;
    std::map<TensorId, std::uint64_t> halos;  // It has the tensors that the stages make.
    std::uint64_t carried = 0;
    for (std::size_t end = first + 1; end <= first + kLongestCascade && can_extend(first, end);
         ++end) {
      effort_.spend(20 * (end - first));
      const RowSource& last = *sources_[end - 1];
      for (const TensorId input : last.access.row_inputs) {
        if (!halos.contains(input)) continue;
        const std::uint64_t more =
            excess(last.halo() * sources_[timeline_.step_of[flow_.writers[input]]]->row_size,
                   halos[input]);
        halos[input] += more;
        carried += more;
      }
      if (timeline_.live_before(first) + carried > limit) break;
      if (flow_.writers[last.output] >= 0 && !flow_.values[last.output].kept)
        halos[last.output] = 0;
      const std::uint64_t bound =
          std::max(timeline_.live_before(first) + carried, timeline_.live_before(end));
      if (bound <= limit && may_end(first, end)) stretches.push_back({first, end, bound});
    }
    return stretches;
  }

  std::vector<Segment> tight_cascades(const Stretch& stretch, std::uint64_t ceiling) override {
    std::vector<Segment> segments;
    const Members members = members_of(stretch.first, stretch.end);
    effort_.spend(kWorkPerRow * members.rows);
    std::optional<CascadeDesign> design = CascadeDesign::make(members.sources);
    if (!design) return segments;
    design->hasten_short_branches(members.whole);
    for (const std::int32_t band : kBands) {
      const std::int32_t ticks_per_turn = band * design->least_ticks_per_turn();
      const std::size_t before = segments.size();
      CascadeDesign tight = design->aligned_to(ticks_per_turn);
      add_tight(tight, ticks_per_turn, members, ceiling, segments);
      if (tight.add_bursts(ticks_per_turn, members.whole))
        add_tight(tight, ticks_per_turn, members, ceiling, segments);
      // Higher bands carry fewer rows past a stride, so the load may fall before it rises.
      if (band >= kBandPastTwoStrides && segments.size() == before) break;
    }
    return segments;
  }

 private:
  /// These are the streams and the steps [first, end), as CascadeDesign takes them.
  struct Members {
    std::size_t first = 0;
    std::size_t end = 0;
    std::vector<const RowSource*> sources;
    std::vector<bool> whole;
    std::uint64_t rows = 0;  // It measures the work of designing their loop.
  };

  const Operator& op(std::size_t step) const { return subgraph_.operators[order_[step]]; }
  const order::Task& task(std::size_t step) const { return flow_.tasks[timeline_.sequence[step]]; }
  std::uint64_t rounded(std::uint64_t bytes) const { return align_up(bytes, workload_.granule()); }
  bool reads_streams(std::size_t first, std::size_t end) const {
    return first < streams_end_ && end > first_stream_reader_;
  }
  bool must_run_by_rows(std::size_t step) const {
    return costs_.is_too_long(order_[step]) ||
           std::ranges::find_first_of(op(step).outputs, streamed_outputs_) !=
               op(step).outputs.end();
  }
  bool is_needed_from(TensorId tensor, std::size_t step) const {
    if (std::ranges::count(streamed_outputs_, tensor) != 0) return false;
    const TensorId value = storage_[tensor];
    return flow_.values[value].kept || timeline_.last_read[value] >= step;
  }

  /// A view of a tensor from before the cascade keeps its bytes. Between rings, a view is a copy.
  bool is_view_of_whole(TensorId tensor, const std::vector<const RowSource*>& sources) const {
    return std::ranges::count(sources, storage_[tensor], &RowSource::output) == 0 &&
           std::ranges::count(streamed_outputs_, tensor) == 0;
  }

  /// A cascade rarely gains by stopping where one more step would leave fewer bytes live, so in
  /// all but small graphs it does not.
  bool is_narrowest(std::size_t boundary, std::size_t step_beyond) const {
    if (order_.size() <= kSmallGraph || step_beyond >= order_.size() || !sources_[step_beyond] ||
        sources_[step_beyond]->access.accumulates || boundary == first_stream_reader_) {
      return true;
    }
    const std::size_t further = step_beyond < boundary ? boundary - 1 : boundary + 1;
    return timeline_.live_before(boundary) <= timeline_.live_before(further) || !can_join(boundary);
  }

  /// Returns whether the step after a boundary takes rows from the one before it.
  bool can_join(std::size_t boundary) const {
    return !sources_[boundary - 1]->access.accumulates &&
           std::ranges::count(sources_[boundary]->access.row_inputs,
                              sources_[boundary - 1]->output) != 0;
  }

  /// All inputs exist together, and so do all outputs, and the operands of what only runs whole.
  std::uint64_t lower_bound() const {
    std::uint64_t bound =
        std::max(flow_.bytes_at_start, order_.empty() ? 0 : timeline_.moves.back().live_after);
    for (std::size_t step = 0; step < order_.size(); ++step) {
      const order::Task& whole = task(step);
      if (workload_.kernel({workload_.entry, order_[step]}).rows != TK_ROWS_WHOLE ||
          !op(step).callees().empty())
        continue;
      std::uint64_t inputs = 0;
      for (const order::ValueId value : whole.reads) inputs += flow_.values[value].size;
      bound = std::max(
          bound,
          flow_.move(timeline_.sequence[step], inputs, [](order::ValueId) { return true; }).cost);
    }
    return bound;
  }

  Segment whole_step(std::size_t step) const {
    Segment segment{.first = step, .load = timeline_.moves[step].cost};
    const Access access = op(step).kind().access;
    const bool overlaps = access == Access::window || access == Access::pad;
    segment.load_without_overlap =
        overlaps ? flow_
                       .move(timeline_.sequence[step], timeline_.live_before(step),
                             [](order::ValueId) { return false; })
                       .cost
                 : segment.load;
    return segment;
  }

  /// An operator that runs by rows on its own saves only the scratch that depends on its band.
  void add_lone_stage(std::size_t step, Segments& segments) {
    if (!sources_[step] || reads_streams(step, step + 1) || must_run_by_rows(step) ||
        !workload_.kernel({workload_.entry, order_[step]}).has_scratch_by_band()) {
      return;
    }
    const std::uint64_t peak = whole_step(step).load_without_overlap;
    if (peak > floor_) add_cascades(step, step + 1, peak, segments);
  }

  /// Returns whether a cascade from `first` that has the steps before the last can have that too.
  bool can_extend(std::size_t first, std::size_t end) const {
    return end <= order_.size() && sources_[end - 1] && can_read_inside(first, end - 1) &&
           (first <= first_stream_reader_ || !reads_streams(first, end));
  }

  bool may_end(std::size_t first, std::size_t end) const {
    if (reads_streams(first, end) && end <= streams_end_) return end == streams_end_;
    return end - first >= 2 && is_narrowest(end, end);
  }

  /// Adds the cascades over [first, end). Returns false if no longer one can be of use.
  bool extend(std::size_t first, std::size_t end, Segments& segments) {
    if (!can_extend(first, end)) return false;
    if (!may_end(first, end)) return true;
    const bool streams = reads_streams(first, end);
    std::uint64_t peak = 0;
    for (std::size_t step = first; step < end; ++step)
      peak = std::max(peak, whole_step(step).load_without_overlap);
    effort_.spend(20 * (end - first));
    if (!streams && peak <= floor_) return true;
    return add_cascades(first, end, streams ? kAnyLoad : peak, segments);
  }

  Members members_of(std::size_t first, std::size_t end) const {
    const bool streams = reads_streams(first, end);
    Members members{first, end};
    for (const RowSource& stream : std::span(streams_).first(streams ? streams_.size() : 0)) {
      members.sources.push_back(&stream);
      members.whole.push_back(false);
    }
    for (std::size_t step = first; step < end; ++step) {
      const RowSource& source = *sources_[step];
      members.sources.push_back(&source);
      members.whole.push_back(source.access.accumulates || is_needed_from(source.output, end) ||
                              is_view_of_whole(source.output, members.sources));
      members.rows += source.height + 8;
    }
    return members;
  }

  /// Returns the segment's loads without the buffers of its loop, and gives the loop its overlap.
  Segment around(const CascadeDesign& design, const Members& members, Cascade& cascade) const {
    Segment segment{.first = members.first,
                    .load_without_overlap = timeline_.live_before(members.first)};
    std::vector<std::uint64_t> outputs(members.sources.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (members.whole[i]) outputs[i] = flow_.values[members.sources[i]->output].size;
      segment.load_without_overlap += outputs[i];
    }
    const auto freed_bytes = [&](TensorId input) {
      return is_needed_from(input, members.end) ? 0 : flow_.values[storage_[input]].size;
    };
    segment.load =
        segment.load_without_overlap - choose_overlap(workload_, design, members.sources,
                                                      {outputs, storage_, freed_bytes}, cascade);
    return segment;
  }

  static Segment with_loop(const Segment& segment, Cascade cascade, std::uint64_t bytes,
                           std::uint64_t added_cost) {
    return {segment.first, std::make_shared<const Cascade>(std::move(cascade)),
            segment.load + bytes, segment.load_without_overlap + bytes, added_cost};
  }

  /// Adds one for each height of bands whose load is below `peak`. Returns as `extend` does.
  bool add_cascades(std::size_t first, std::size_t end, std::uint64_t peak, Segments& segments) {
    const Members members = members_of(first, end);
    const std::optional<CascadeDesign> design = CascadeDesign::make(members.sources);
    for (const std::int32_t band : kBands) {
      effort_.spend(kWorkPerRow * members.rows);
      if (!design) break;
      const std::int32_t ticks_per_turn = band * design->least_ticks_per_turn();
      // A turn of many thin rows that ends inside a pool's window makes its ring carry rows.
      std::optional<CascadeDesign> aligned;
      if (ticks_per_turn != band) aligned = design->aligned_to(ticks_per_turn);
      const CascadeDesign& paced = aligned ? *aligned : *design;
      Cascade cascade = paced.with_turns_of(ticks_per_turn, members.whole);
      if (cascade.turns * ticks_per_turn > limits::kTicks) break;
      const auto [carried, transient] = ring_bytes(cascade, first);
      if (band == 1 && carried >= peak) return false;
      const auto [added_cost, has_long_call] = costs_.of(cascade);
      // A step that must run by rows gets the lowest bands, however long those take.
      if (has_long_call && (band > 1 || peak != kAnyLoad)) break;
      const Segment outside = around(paced, members, cascade);
      if (outside.load + carried + transient >= peak) break;
      const bool one_turn = cascade.turns <= 1;
      segments.by_last_step[end - 1].push_back(
          with_loop(outside, std::move(cascade), carried + transient, added_cost));
      if (one_turn) break;
    }
    return true;
  }

  /// Adds the loop as it is, and with its rings saved if that is smaller.
  void add_tight(const CascadeDesign& design, std::int32_t ticks_per_turn, const Members& members,
                 std::uint64_t ceiling, std::vector<Segment>& segments) {
    effort_.spend(kWorkPerRow * members.rows);
    Cascade cascade = design.with_turns_of(ticks_per_turn, members.whole);
    if (cascade.turns * ticks_per_turn > limits::kTicks) return;
    const Segment outside = around(design, members, cascade);
    const auto add = [&](Cascade loop, std::uint64_t bytes) {
      const auto [added_cost, has_long_call] = costs_.of(loop);
      if (!has_long_call)
        segments.push_back(with_loop(outside, std::move(loop), bytes, added_cost));
    };
    const auto [carried, transient] = ring_bytes(cascade, members.first);
    const std::uint64_t room = excess(ceiling, outside.load);
    if (carried + transient < room) add(cascade, carried + transient);
    for (auto& [saved, bytes] : with_saved_rings(workload_, design, members.sources, cascade,
                                                 std::min(room, carried + transient), effort_)) {
      add(std::move(saved), bytes);
    }
  }

  /// A stage cannot read whole what another makes by rows, nor anything of one that accumulates.
  bool can_read_inside(std::size_t first, std::size_t step) const {
    const RowAccess& access = sources_[step]->access;
    const auto reads_whole = [&](TensorId tensor) {
      return std::ranges::count(access.whole_inputs, tensor) != 0;
    };
    for (std::size_t earlier = first; earlier < step; ++earlier) {
      const RowSource& source = *sources_[earlier];
      if (reads_whole(source.output) ||
          (source.access.accumulates &&
           std::ranges::count(access.row_inputs, source.output) != 0)) {
        return false;
      }
    }
    return std::ranges::none_of(streams_, reads_whole, &RowSource::output);
  }

  /// Returns the bytes that live throughout the loop, and the most that others add at one stage.
  std::pair<std::uint64_t, std::uint64_t> ring_bytes(const Cascade& cascade,
                                                     std::size_t first) const {
    std::uint64_t carried = 0;
    std::vector<std::uint64_t> by_stage(cascade.stages.size());
    for (std::size_t i = 0; i < by_stage.size(); ++i) {
      const Stage& stage = cascade.stages[i];
      by_stage[i] = arena_scratch_bytes(workload_, {workload_.entry, stage.op},
                                        stage.pace.most_rows_in(cascade.ticks_per_turn));
      if (sources_[first + i]->access.accumulates) {
        carried += rounded(workload_.kernel({workload_.entry, order_[first + i]}).accumulator_size);
      }
    }
    for (const Ring& ring : cascade.rings) {
      const std::uint64_t bytes = rounded(ring.rows * row_bytes(subgraph_.tensors[ring.tensor]));
      const order::TaskId writer = flow_.writers[ring.tensor];
      if (ring.carried || writer < 0) {
        carried += bytes;
        continue;
      }
      const std::size_t born = timeline_.step_of[writer];
      for (std::size_t step = born; step <= std::max(born, timeline_.last_read[ring.tensor]);
           ++step) {
        by_stage[step - first] += bytes;
      }
    }
    return {carried, std::ranges::max(by_stage)};
  }

  const Workload& workload_;
  CascadeCosts costs_;
  const Subgraph& subgraph_;
  const std::vector<OperatorId>& order_;
  const std::vector<TensorId>& storage_;
  std::vector<TensorId> streamed_outputs_;
  order::Problem problem_;
  order::Flow flow_;
  order::Timeline timeline_;
  Effort& effort_;
  std::vector<std::optional<RowSource>> sources_;  // Each step has one, unless it only runs whole.
  std::vector<RowSource> streams_;
  std::size_t first_stream_reader_ = SIZE_MAX;
  std::size_t streams_end_ = 0;
  std::uint64_t floor_ = 0;  // It is the highest load of a step that only runs whole.
};

}  // namespace

Segments find_segments(const Workload& workload, const Ordering& ordering,
                       const std::vector<TensorId>& streamed, std::uint64_t longest_call,
                       Effort& effort) {
  return SegmentFinder(workload, ordering, streamed, longest_call, effort).find();
}

std::unique_ptr<SegmentSupply> supply_segments(const Workload& workload, const Ordering& ordering,
                                               const std::vector<TensorId>& streamed,
                                               std::uint64_t longest_call, Effort& effort) {
  return std::make_unique<SegmentFinder>(workload, ordering, streamed, longest_call, effort);
}

}  // namespace toolkit
