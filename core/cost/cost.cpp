#include "core/cost/cost.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "core/base/checked.hpp"
#include "core/cost/copy_costs.hpp"
#include "core/cost/cycles.hpp"
#include "core/cost/spent_inputs.hpp"
#include "core/cost/traffic.hpp"
#include "core/graph/geometry.hpp"
#include "core/sequences/loop_count.hpp"

namespace toolkit {
namespace {

class WorkCounter {
 public:
  WorkCounter(const Workload& workload, const Program& program, const Placement* placement)
      : workload_(workload),
        program_(program),
        placement_(placement),
        costs_(workload),
        from_ram_(workload, StepCosts::Weights::in_ram),
        copies_(workload) {
    for (std::size_t memory = 0; memory < workload.profile.memories.size(); ++memory)
      cost_per_byte_.push_back(waits_per_byte(workload.profile, memory));
  }

  Work count() {
    since_call_ = costs_.host().run;
    work_.cost = checked_add(costs_.host().run, count(program_.main().body));
    std::uint64_t spoiling = 0;
    if (placement_ != nullptr && workload_.has_costs) {
      for (const auto& [start, size] : spent_inputs(program_, *placement_)) {
        const std::uint64_t waits = scaled(size, cost_per_byte_[start.memory]);
        work_.memory_cost += waits;
        spoiling += scaled(size, costs_.host().spoiled_byte) +
                    (size % kSpoiledBlock + 1) * kCyclesForLoneByte + waits;
      }
    }
    work_.cost = checked_add(work_.cost, spoiling);
    end_gap(spoiling, std::max<std::size_t>(work_.steps.size(), 1) - 1);
    for (std::size_t step = 0; step < operators_.size(); ++step) {
      if (const auto fetch = fetch_costs_.extract(operators_[step]))
        work_.steps[step].cost += fetch.mapped();
    }
    work_.is_timed = workload_.has_costs && std::ranges::all_of(work_.steps, &StepWork::is_timed);
    return std::move(work_);
  }

 private:
  std::uint64_t count(const Block& block) {
    std::uint64_t cost = 0;
    for (const Statement& statement : block) {
      const std::uint64_t own =
          std::visit([&](const auto& one) { return count(one); }, statement.is);
      cost = checked_add(cost, own);
      if (running_) running_->left -= std::min(running_->left, own);
      fetch_left_ -= std::min(fetch_left_, own);
    }
    return cost;
  }

  /// A plugin's figure for DYNAMIC_UPDATE_SLICE includes a copy of the whole, which an update in
  /// its own buffer does without.
  std::uint64_t kernel_cost(const Call& call) const {
    constexpr std::uint64_t kMovesToFindCorner = 16;
    const std::uint64_t cost = (call.weights != kNoBuffer ? from_ram_ : costs_).whole(call.op);
    const Operator& op = workload_.graph[call.op];
    if (op.code != OpCode::DYNAMIC_UPDATE_SLICE || !workload_.has_costs || op.inputs.size() < 2 ||
        op.inputs[1] == kNoTensor || call.inputs[0].buffer != call.outputs[0].buffer) {
      return cost;
    }
    const Tensor& update = workload_.graph[TensorRef{call.op.subgraph, op.inputs[1]}];
    return std::min(cost, costs_.move(update.size()) + kMovesToFindCorner * costs_.host().move);
  }

  std::uint64_t count(const Call& call) {
    const std::size_t step = add_step(call);
    if (workload_.has_costs && is_view_in_place(workload_, program_, placement_, call)) {
      work_.steps[step].is_timed = true;
      return 0;
    }
    work_.steps[step].cost = checked_add(kernel_cost(call), memory_cost(call));
    if (call.channel) {
      running_ = {*call.channel, step, work_.steps[step].cost};
      work_.steps[step].cost = costs_.whole(call.op) - costs_.on_device(call.op);
      since_call_ += work_.steps[step].cost;
    } else {
      end_gap(work_.steps[step].cost, step);
    }
    return work_.steps[step].cost;
  }

  std::uint64_t count(const Wait& wait) {
    if (wait.channel == kWeightsChannel) return add_fetch(std::exchange(fetch_left_, 0));
    if (!running_ || running_->channel != wait.channel) return 0;
    const std::size_t step = running_->step;
    const std::uint64_t cost = running_->left + costs_.host().step;
    running_.reset();
    work_.steps[step].cost += cost;
    end_gap(cost, step);
    return cost;
  }

  /// Its own cost is that of its copies. The steps that it runs have theirs.
  std::uint64_t count(const Inline& step) {
    const std::size_t index = add_step(step);
    const std::uint64_t own = memory_cost(step) + (workload_.has_costs ? 0 : costs_.whole(step.op));
    work_.steps[index].is_timed = workload_.has_costs;
    work_.steps[index].cost = own;
    const std::size_t outer = std::exchange(inline_step_, index);
    const OperatorRef outer_op = std::exchange(inline_op_, step.op);
    const std::uint64_t cost = checked_add(own, count(step.body));
    inline_step_ = outer;
    inline_op_ = outer_op;
    return cost;
  }

  /// The time goes to the step whose weights were last fetched.
  std::uint64_t add_fetch(std::uint64_t cost) {
    fetch_costs_[fetched_] += cost;
    since_call_ += cost;
    return cost;
  }

  std::uint64_t count(const Copy& copy) {
    if (const BufferId id = program_.buffers[copy.to].id; id.kind == BufferId::Kind::weights) {
      const CopyTime time = copies_.weights(fetched_ = id.op());
      fetch_left_ = time.total();
      return add_fetch(time.on_core);
    }
    if (!workload_.has_costs) return 0;
    const std::uint64_t cost =
        costs_.move(std::min(program_.buffers[copy.from].size, program_.buffers[copy.to].size));
    if (inline_step_ < work_.steps.size()) work_.steps[inline_step_].cost += cost;
    since_call_ += cost;
    return cost;
  }

  std::uint64_t count(const Loop& loop) {
    std::uint64_t cost = 0;
    std::uint64_t reading = 0;
    std::uint64_t moving = 0;  // Saves and restores count for the next step.
    std::uint64_t constants = 0;
    for (const Band* band : statements_of_kind<Band>(loop.body)) {
      for (const Call* call : statements_of_kind<Call>(band->body))
        constants += call->weights == kNoBuffer ? costs_.constant_bytes(call->op) : 0;
    }
    for (const Band* band : statements_of_kind<Band>(loop.body)) {
      if (const SavedRows* rows = saved_rows_of(*band)) {
        const auto [total, longest] = count(*rows, *band, loop);
        cost = checked_add(cost, total);
        moving += total;
        reading += longest;
        continue;
      }
      if (const auto* seam =
              band->body.size() == 1 ? std::get_if<Copy>(&band->body[0].is) : nullptr) {
        const std::uint64_t total = count(*seam, *band, loop);
        cost = checked_add(cost, total);
        moving += total;
        reading += total;
        continue;
      }
      std::uint64_t slid_bytes = 0;
      for (const Slide* slide : statements_of_kind<Slide>(band->body))
        slid_bytes += slide->kept_rows * slide->ring.row_bytes;
      const std::vector<const Call*> calls = statements_of_kind<Call>(band->body);
      if (!calls.empty() && placement_ != nullptr && workload_.has_costs &&
          is_view_in_place(workload_, program_, placement_, *calls.front())) {
        work_.steps[add_step(*calls.front())].is_timed = true;
        continue;
      }
      const auto op = calls.empty() ? std::nullopt : std::optional(calls.front()->op);
      const bool has_weights =
          op && calls.front()->weights != kNoBuffer && statements_of_kind<Copy>(band->body).empty();
      const auto [total, longest] =
          (has_weights ? from_ram_ : costs_)
              .band(op, band->pace, loop.turns, loop.ticks_per_turn, slid_bytes, constants);
      cost = checked_add(cost, total);
      if (!op) {
        reading += longest;
        continue;
      }
      const std::size_t step = add_step(*calls.front());
      const std::uint64_t waits = memory_cost(*calls.front());
      cost = checked_add(cost, waits);
      work_.steps[step].cost = total + waits + std::exchange(moving, 0);
      const double share = static_cast<double>(longest) / std::max(static_cast<double>(total), 1.0);
      end_gap(std::exchange(reading, 0) + longest + scaled(waits, share), step);
    }
    if (!work_.steps.empty()) work_.steps.back().cost += moving;
    since_call_ += reading;
    return cost;
  }

  std::uint64_t count(const Copy& seam, const Band& band, const Loop& loop) {
    const std::uint64_t bytes = program_.buffers[seam.from].size - seam.skipped;
    const bool is_placed = placement_ != nullptr && program_.is_planned(seam.to);
    const std::uint64_t waits =
        is_placed ? scaled(bytes, cost_per_byte_[(*placement_)[seam.to].memory]) : 0;
    work_.memory_cost = checked_add(work_.memory_cost, waits);
    return costs_.moves(band.pace, loop.turns, loop.ticks_per_turn, bytes).total + waits;
  }

  BandCost count(const SavedRows& rows, const Band& band, const Loop& loop) {
    if (placement_ != nullptr && is_idle(band, program_, *placement_)) return {};
    BandCost cost = costs_.moves(band.pace, loop.turns, loop.ticks_per_turn, rows.bytes());
    for (const BufferIndex buffer : {rows.store, rows.ring.buffer}) {
      if (placement_ == nullptr || !program_.is_planned(buffer)) continue;
      const std::uint64_t waits =
          scaled(rows.bytes(), cost_per_byte_[(*placement_)[buffer].memory]);
      const std::uint64_t all = checked_multiply(waits, runs_of(band.pace, loop.ticks_per_turn));
      work_.memory_cost = checked_add(work_.memory_cost, all);
      cost = {checked_add(cost.total, all), cost.longest_call + waits};
    }
    return cost;
  }

  std::uint64_t count(const Run& run) { return count(program_.procedures.at(run.subgraph).body); }

  std::uint64_t count(const If& branch) {
    const std::uint64_t then = count(branch.then);
    const std::uint64_t otherwise = count(branch.otherwise);
    return workload_.has_costs ? std::max(then, otherwise) : checked_add(then, otherwise);
  }

  std::uint64_t count(const While& loop) {
    const std::size_t first = inline_step_;
    const std::optional<std::uint64_t> known = loop_turns(workload_.graph, inline_op_);
    work_.guesses_turns = work_.guesses_turns || !known;
    const bool repeats = known && workload_.has_costs;
    const auto repeat = [&](const Block& block, std::uint64_t times) {
      const std::size_t from = work_.steps.size();
      const std::uint64_t own = work_.steps[first].cost;
      const std::uint64_t cost = checked_multiply(count(block), times);
      work_.steps[first].cost = own + (work_.steps[first].cost - own) * times;
      for (StepWork& step : std::span(work_.steps).subspan(from)) step.cost *= times;
      return cost;
    };
    const std::uint64_t tests = repeat(loop.test, repeats ? *known + 1 : 1);
    return checked_add(tests, repeat(loop.body, repeats ? *known : 1));
  }

  /// Its steps keep their numbers, but take no time after the first run.
  std::uint64_t count(const Once& once) {
    const std::size_t from = work_.steps.size();
    const std::pair before(work_.longest_gap, since_call_);
    const std::uint64_t cost = count(once.body);
    if (!workload_.has_costs) return cost;
    std::tie(work_.longest_gap, since_call_) = before;
    for (StepWork& step : std::span(work_.steps).subspan(from)) step.cost = 0;
    return 0;
  }

  /// The other statements stand in a Loop, or run only once.
  template <class Other>
  static std::uint64_t count(const Other& /*statement*/) {
    return 0;
  }

  std::size_t add_step(const Step& step) {
    const std::uint64_t macs =
        count_macs(workload_.graph.subgraphs[step.op.subgraph], workload_.graph[step.op]);
    work_.macs = checked_add(work_.macs, macs);
    operators_.push_back(step.op);
    work_.steps.push_back({macs, 0, workload_.kernel(step.op).cost != nullptr});
    return work_.steps.size() - 1;
  }

  std::uint64_t memory_cost(const Step& step) {
    if (placement_ == nullptr || cost_per_byte_.size() == 1) return 0;
    std::uint64_t cost = 0;
    for (const auto& [buffer, bytes, passes] : step_traffic(workload_, program_, step))
      cost =
          checked_add(cost, scaled(bytes, passes * cost_per_byte_[(*placement_)[buffer].memory]));
    if (step.tiles) {
      if (tiled_calls_.empty()) tiled_calls_ = rows_of_tiled_calls(program_);
      cost = checked_add(cost, copies_.tiles(step.op, *step.tiles, tiled_calls_.at(step.op),
                                             waits_of_image(workload_, *placement_, step),
                                             step.weights != kNoBuffer));
    }
    work_.memory_cost = checked_add(work_.memory_cost, cost);
    return cost;
  }

  void end_gap(std::uint64_t call, std::size_t step) {
    const std::uint64_t gap = std::exchange(since_call_, 0) + call;
    if (gap > work_.longest_gap.cost) work_.longest_gap = {gap, step};
  }

  const Workload& workload_;
  const Program& program_;
  const Placement* placement_;
  StepCosts costs_;
  StepCosts from_ram_;
  CopyCosts copies_;
  std::map<OperatorRef, std::vector<RowRange>> tiled_calls_;
  std::vector<OperatorRef> operators_;  // Each step has one.
  std::map<OperatorRef, std::uint64_t> fetch_costs_;
  OperatorRef fetched_{};
  std::uint64_t fetch_left_ = 0;       // The copy of that operator's weights needs so much longer.
  std::vector<double> cost_per_byte_;  // Each memory has one.
  Work work_;
  std::uint64_t since_call_ = 0;
  struct Running {
    std::int32_t channel;
    std::size_t step;
    std::uint64_t left;  // The device needs so much longer.
  };
  std::optional<Running> running_;
  std::size_t inline_step_ = SIZE_MAX;  // These two are of the innermost Inline.
  OperatorRef inline_op_{};
};

}  // namespace

Work work_of(const Workload& workload, const Program& program, const Placement* placement) {
  return WorkCounter(workload, program, placement).count();
}

bool is_view_in_place(const Workload& workload, const Program& program, const Placement* placement,
                      const Call& call) {
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!workload.kernel(call.op).inputs[i].allows(TK_SHARE_VIEW)) continue;
    const BufferIndex from = call.inputs[i].buffer;
    const BufferIndex to = call.outputs[0].buffer;
    if (!program.is_planned(from) || !program.is_planned(to)) return from == to;
    return placement == nullptr || (*placement)[from] == (*placement)[to];
  }
  return false;
}

}  // namespace toolkit
