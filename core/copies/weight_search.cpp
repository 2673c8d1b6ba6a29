#include "core/copies/weight_search.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "core/copies/gaps.hpp"
#include "core/cost/copy_costs.hpp"
#include "core/cost/weight_blocks.hpp"
#include "core/lower/copies.hpp"

namespace toolkit {
namespace {

/// A copy from flash must save this part of its step, since it takes code and the saving is a
/// guess.
constexpr std::uint64_t kLeastSavedPart = 64;

struct FetchOffer {
  OperatorId op = 0;
  Fetch fetch = Fetch::at_call;
  Lifetime life;
  std::uint64_t saving = 0;
};

class FetchFinder {
 public:
  FetchFinder(const Workload& workload, const Placed& placed)
      : workload_(workload),
        lowering_(*placed.lowering),
        work_(work_of(workload, lowering_.program, &placed.placement)),
        by_default_(workload),
        from_ram_(workload, StepCosts::Weights::in_ram),
        copies_(workload) {}

  /// Of an operator's offers, the one that saves more comes first.
  std::vector<FetchOffer> find() {
    const std::vector<OperatorRef>& steps = lowering_.timeline.steps;
    std::size_t cascade = 0;
    std::size_t before = 0;  // The last statement has the steps from this one.
    for (std::size_t step = 0; step < steps.size();) {
      const std::vector<Cascade>& cascades = lowering_.schedule.cascades;
      const std::size_t first = step;
      if (cascade < cascades.size() &&
          steps[step] == OperatorRef{workload_.entry, cascades[cascade].stages.front().op}) {
        step += cascades[cascade].stages.size();
        add_stages(cascades[cascade++], life_of(first, step));
      } else if (const OperatorRef op = steps[step++];
                 op.subgraph == workload_.entry && workload_.kernel(op).weights) {
        add_whole(op, before, first);
      }
      before = first;
    }
    return std::move(offers_);
  }

 private:
  static Lifetime life_of(std::size_t first, std::size_t end) {
    return {moment_of(first) - 1, moment_of(end) - 1};
  }

  bool is_worth_it(OperatorRef op, std::uint64_t saving) const {
    return workload_.has_stored_weights(op) || saving > by_default_.whole(op) / kLeastSavedPart;
  }

  void add_whole(OperatorRef op, std::size_t before, std::size_t step) {
    const CopyTime time = copies_.weights(op);
    std::uint64_t meanwhile = 0;
    for (std::size_t other = before; other < step; ++other) meanwhile += work_.steps[other].cost;
    const std::uint64_t at_call = from_ram_.whole(op) + time.total();
    const std::uint64_t early =
        excess(by_default_.whole(op), at_call - std::min(time.beside, meanwhile));
    const bool is_stored = workload_.has_stored_weights(op);
    // Stored weights come early in any case, since the firmware may have a DMA after all.
    if (before < step && (is_stored || time.beside != 0) && is_worth_it(op, early))
      offers_.push_back({op.op, Fetch::early, life_of(before, step + 1), early});
    if (const std::uint64_t saving = excess(by_default_.whole(op), at_call);
        !is_stored && is_worth_it(op, saving)) {
      offers_.push_back({op.op, Fetch::at_call, life_of(step, step + 1), saving});
    }
  }

  void add_stages(const Cascade& cascade, Lifetime life) {
    std::uint64_t constants = 0;
    for (const Stage& stage : cascade.stages)
      constants += by_default_.constant_bytes({workload_.entry, stage.op});
    for (const Stage& stage : cascade.stages) {
      const OperatorRef op{workload_.entry, stage.op};
      if (!workload_.kernel(op).weights) continue;
      const auto cost = [&](const StepCosts& costs) {
        return costs.band(op, stage.pace, cascade.turns, cascade.ticks_per_turn, 0, constants)
            .total;
      };
      const std::uint64_t saving =
          excess(cost(by_default_), cost(from_ram_) + copies_.weights(op).total());
      if (is_worth_it(op, saving)) offers_.push_back({stage.op, Fetch::early, life, saving});
    }
  }

  const Workload& workload_;
  const Lowering& lowering_;
  Work work_;
  StepCosts by_default_;
  StepCosts from_ram_;
  CopyCosts copies_;
  std::vector<FetchOffer> offers_;
};

}  // namespace

void ask_weights_in_flash(Workload& workload, const Target& target, const Banks& banks) {
  const Profile& profile = workload.profile;
  if (profile.copies.storage || profile.flash.wait_states == 0 || profile.memories.size() == 1)
    return;
  const StepCosts costs(workload);
  for (OperatorRef op{workload.entry, 0}; op.op < std::ssize(workload.kernels[op.subgraph]);
       ++op.op) {
    if (workload.kernel(op).cost && costs.constant_bytes(op) <= banks.room)
      workload.kernels[op.subgraph][op.op].weights = ask_weight_block(target, workload, op);
  }
}

Placed copy_weights_into_gaps(const Workload& workload, const Placed& placed, const Banks& banks) {
  std::vector<FetchOffer> offers = FetchFinder(workload, placed).find();
  if (offers.empty()) return placed;
  const auto buffer_for = [&](const FetchOffer& offer) {
    return weights_buffer(workload, {workload.entry, offer.op});
  };
  std::ranges::stable_sort(offers, std::greater{}, [&](const FetchOffer& offer) {
    return static_cast<double>(offer.saving) / static_cast<double>(buffer_for(offer).size);
  });
  Schedule schedule = placed.lowering->schedule;
  Gaps gaps(workload, placed, banks);
  for (const FetchOffer& offer : offers) {
    const std::uint64_t room =
        offer.saving != 0 ? banks.room : placed.placement.memories[banks.fast].arena_bytes;
    if (!schedule.fetches.contains(offer.op) && gaps.place(buffer_for(offer), offer.life, room))
      schedule.fetches[offer.op] = offer.fetch;
  }
  return schedule.fetches.empty() ? placed : gaps.with(std::move(schedule));
}

}  // namespace toolkit
