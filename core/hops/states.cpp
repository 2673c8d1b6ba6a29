#include "core/hops/states.hpp"

namespace toolkit::hops {
namespace {

/// Moving a byte of state takes about half as long as a multiply-accumulate.
constexpr std::uint64_t kMovedBytesPerMac = 2;
constexpr std::size_t kMostCuts = 32;
constexpr int kMostLeads = 4;

/// The state also takes the edges of the one use that reads all of it, if that copies less.
RowRange rows_to_hold(const Form& form, const Series& series) {
  if (series.phases != 1) return {};
  for (const RowUse& use : series.uses) {
    const RowRange steady = common(use.rows, series.steady);
    if (!use.is_output && form.lead_of(use) == 0 && steady.end == series.steady.end &&
        count_of(steady) == series.history &&
        count_of(use.rows) - series.history <= series.history - series.shift) {
      return use.rows;
    }
  }
  return {};
}

/// Returns their bytes.
std::uint64_t size_states(const Form& form, Series& series) {
  std::int64_t history = 0;
  series.delay = 0;
  for (const RowUse& use : series.uses) {
    const std::int32_t lead = form.lead_of(use);
    if (const RowRange steady = common(use.rows, series.steady); !steady.empty())
      history = std::max(history, series.made_after(steady.first, lead) + 1);
    // A top that reads nothing is only padding, which is the same in every run.
    if (use.rows.first < series.steady.first && !series.top.read.empty())
      series.delay = std::max(series.delay, series.lead - lead);
  }
  series.history = history > series.shift ? static_cast<std::int32_t>(history) : 0;
  series.held = series.history != 0 ? rows_to_hold(form, series) : RowRange{};
  const std::int64_t tops = series.delay != 0 ? series.delay + 1 : 0;
  return (std::max(series.history, count_of(series.held)) + tops * count_of(series.top.rows)) *
         series.row_bytes;
}

class LeadChooser {
 public:
  LeadChooser(const SlidingModel& model, const Hop& hop, Form& form)
      : form_(form), most_(form.series.size(), hop.hops_to_fill() - 1) {
    for (Series& series : form.series) {
      if (!series.is_kept) continue;
      kept_.push_back(&series);
      for (const RowUse& use : series.uses) limit_lead(series, use);
    }
    for (OperatorId id = 0; id < std::ssize(form.folds); ++id) {
      if (!model.timing.maps[id] && !model.timing.folds[id]) continue;
      for (const SeriesId made : {model.subgraph.operators[id].outputs[0], form.parts_of(id)}) {
        if (!form.series[made].top.rows.empty()) tops_.push_back(made);
      }
    }
  }

  /// A top cannot be made before the tops that it reads. So each round raises the leads of the
  /// first layers together, as far as they all allow, and up to the layer where that saves most.
  std::uint64_t choose() {
    std::uint64_t least = state_bytes();
    const std::size_t step = tops_.size() / kMostCuts + 1;
    for (int round = 0; round < kMostLeads; ++round) {
      const std::vector<std::int32_t> before = leads();
      std::size_t best = 0;
      for (std::size_t count = tops_.size(); count > 0; count -= std::min(count, step)) {
        raise(before, count);
        if (const std::uint64_t bytes = state_bytes(); bytes < least) {
          least = bytes;
          best = count;
        }
      }
      raise(before, best);
      if (best == 0) break;
    }
    return state_bytes();
  }

 private:
  /// A later window's steady rows must have been made, and its bottom edge is still unknown.
  void limit_lead(const Series& series, const RowUse& use) {
    if (use.by_top_of == kNoSeries || use.rows.end <= series.steady.first) return;
    const std::int32_t after = std::max(series.steady.end - use.rows.end, 0);
    std::int32_t& most = most_[use.by_top_of];
    most = std::min(most, after / series.shift * series.phases);
  }

  std::vector<std::int32_t> leads() const {
    std::vector<std::int32_t> all;
    all.reserve(tops_.size());
    for (const SeriesId id : tops_) all.push_back(form_.series[id].lead);
    return all;
  }

  void raise(const std::vector<std::int32_t>& from, std::size_t count) {
    std::int32_t lead = INT32_MAX;
    for (std::size_t i = 0; i < count; ++i) lead = std::min(lead, most_[tops_[i]]);
    for (std::size_t i = 0; i < tops_.size(); ++i)
      form_.series[tops_[i]].lead = std::max(from[i], i < count ? lead : 0);
  }

  std::uint64_t state_bytes() {
    std::uint64_t bytes = 0;
    for (Series* series : kept_) bytes += size_states(form_, *series);
    return bytes;
  }

  Form& form_;
  std::vector<std::int32_t> most_;  // It has the greatest lead of each series.
  std::vector<Series*> kept_;
  std::vector<SeriesId> tops_;  // These have a top, and are in running order.
};

}  // namespace

void choose_states(const SlidingModel& model, const Hop& hop, Form& form) {
  form.state_bytes = LeadChooser(model, hop, form).choose();
  form.work += form.state_bytes / kMovedBytesPerMac;
}

}  // namespace toolkit::hops
