#include "core/copies/tile_search.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "core/base/checked.hpp"
#include "core/copies/copy_packing.hpp"
#include "core/copies/gaps.hpp"
#include "core/copies/room_share.hpp"
#include "core/cost/copy_costs.hpp"
#include "core/cost/traffic.hpp"
#include "core/lower/copies.hpp"
#include "core/search/memories.hpp"

namespace toolkit {
namespace {

/// A question to a plugin takes about as long as writing the operator.
constexpr std::size_t kMostWidthsToAsk = 3;
/// These outrank any traffic, in this order.
constexpr double kGrantedRank = 1e9;
constexpr double kTileRank = 1e18;

/// Returns the entry's calls, each with its place among the steps.
std::vector<std::pair<std::size_t, const Call*>> calls_of(const Lowering& lowering) {
  std::map<OperatorRef, std::size_t> steps;
  for (std::size_t step = 0; step < lowering.timeline.steps.size(); ++step)
    steps.emplace(lowering.timeline.steps[step], step);
  std::vector<std::pair<std::size_t, const Call*>> calls;
  for (const Call* call : statements_of_kind<Call>(lowering.program.main().body)) {
    if (!call->inputs.empty() && lowering.program.is_planned(call->inputs[0].buffer))
      calls.emplace_back(steps.at(call->op), call);
  }
  return calls;
}

/// Returns how far a whole call's output starts below its input, if they share bytes.
std::uint64_t overlap_room(const Placed& placed, const Call& call) {
  const std::vector<Buffer>& buffers = placed.lowering->program.buffers;
  const BufferIndex input = call.inputs[0].buffer;
  const BufferIndex output = call.outputs[0].buffer;
  const Address from = placed.placement[input];
  const Address to = placed.placement[output];
  const bool are_apart = from.memory != to.memory ||
                         from.offset >= to.offset + buffers[output].size ||
                         to.offset >= from.offset + buffers[input].size;
  return are_apart ? UINT64_MAX : excess(from.offset, to.offset);
}

/// Returns a claim for each group of buffers, without its readers.
std::vector<RoomClaim> claims_of(const Workload& workload, const Lowering& lowering,
                                 const Banks& banks, const std::vector<std::size_t>& groups) {
  const Program& program = lowering.program;
  const std::vector<std::uint64_t> traffic = buffer_traffic(workload, program);
  const double waits = waits_per_byte(workload.profile, banks.slow);
  std::vector<RoomClaim> claims(program.planned_count, {.first = SIZE_MAX});
  for (BufferIndex index = 0; index < program.planned_count; ++index) {
    const Buffer& buffer = program.buffers[index];
    const Lifetime life = lowering.timeline.lifetimes[index];
    if (life.empty()) continue;
    RoomClaim& claim = claims[groups[index]];
    const bool is_barred = buffer.memories && !has_memory(*buffer.memories, banks.fast);
    claim.size =
        std::max(claim.size, is_barred ? UINT64_MAX : align_up(buffer.size, workload.granule()));
    claim.first = std::min(claim.first, life.first_step());
    claim.end = std::max(claim.end, life.end_step());
    claim.cost += buffer.memories ? kTileRank : static_cast<double>(traffic[index]) * waits;
  }
  return claims;
}

}  // namespace

/// Asks the plugin about the first few widths, and returns the tiles that then cost least.
std::optional<TileChoice> TileSearch::confirmed(const Schedule& schedule, OperatorId op,
                                                double waits, std::uint64_t in_place_cost,
                                                const std::vector<TileOffer>& offers) {
  const OperatorRef ref{workload_.entry, op};
  std::vector<RowRange> calls{{0, tiles_for(workload_, ref, {}).rows.outputs}};
  for (const Cascade& cascade : schedule.cascades) {
    const auto stage = std::ranges::find(cascade.stages, op, &Stage::op);
    if (stage != cascade.stages.end())
      calls = rows_of_calls(stage->pace, cascade.turns, cascade.ticks_per_turn);
  }
  std::optional<TileChoice> best;
  std::uint64_t least = in_place_cost;
  std::set<std::int32_t> widths;
  for (const TileOffer& offer : offers) {
    // A guess is seldom too high, so no later offer does much better than this one.
    if (widths.size() == kMostWidthsToAsk || (best && least <= offer.cost + offer.cost / 4)) break;
    TileChoice choice = offer.choice;
    if (!widths.insert(choice.columns).second) continue;
    const std::optional<TileOperators> operators = operators_.find(schedule, op, choice.columns);
    if (!operators) continue;
    choice.operators = *operators;
    const std::uint64_t cost = CopyCosts(workload_).tiles(
        ref, tiles_for(workload_, ref, choice), calls, waits, workload_.has_stored_weights(ref));
    if (cost >= least) continue;
    least = cost;
    best = std::move(choice);
  }
  return best;
}

Placed TileSearch::fill_gaps(const Placed& placed) {
  Schedule schedule = placed.lowering->schedule;
  schedule.tiles.clear();
  Gaps gaps(workload_, placed, banks_);
  for (const auto& [step, call] : calls_of(*placed.lowering)) {
    const double waits = waits_of_image(workload_, placed.placement, *call);
    if (waits == 0) continue;
    const View& image = call->inputs[0];
    const std::size_t memory =
        placed.placement[image.is_split() ? image.tail.buffer : image.buffer].memory;
    const std::int32_t band_rows = schedule.band_rows(call->op.op);
    const TileMenu* menu = menus_.find(call->op.op, band_rows, memory);
    if (menu == nullptr) continue;
    const Lifetime life{moment_of(step), moment_of(step) + 1};
    const std::uint64_t room =
        gaps.largest(tile_buffer(workload_, call->op, tiles_for(workload_, call->op, {})), life);
    const auto in_place_cost =
        static_cast<std::uint64_t>(static_cast<double>(menu->in_place_cost()) * waits /
                                   waits_per_byte(workload_.profile, memory));
    const std::optional<TileChoice> choice = confirmed(
        schedule, call->op.op, waits, in_place_cost,
        menu->best_within(room, band_rows == 0 ? overlap_room(placed, *call) : UINT64_MAX));
    if (choice &&
        gaps.place(tile_buffer(workload_, call->op, tiles_for(workload_, call->op, *choice)),
                   life)) {
      schedule.tiles[call->op.op] = *choice;
    }
  }
  return gaps.with(std::move(schedule));
}

Placed TileSearch::spread_with_gaps(Schedule schedule, const std::vector<SharingOptions>& sharing,
                                    Effort& effort) {
  const Lowering plain = lower(workload_, schedule);
  const std::vector<std::size_t> groups =
      tied_groups(plain.program, packing_with_copies(workload_, plain, sharing));
  std::vector<RoomClaim> claims = claims_of(workload_, plain, banks_, groups);
  std::vector<const TileMenu*> menus(plain.timeline.steps.size());
  const auto calls = calls_of(plain);
  for (const auto& [step, call] : calls) {
    menus[step] = menus_.find(call->op.op, schedule.band_rows(call->op.op), banks_.slow);
    if (menus[step] == nullptr) continue;
    RoomClaim& claim = claims[groups[call->inputs[0].buffer]];
    claim.readers.push_back(step);
    claim.cost -= static_cast<double>(first_input_traffic(workload_, call->op).bytes) *
                  waits_per_byte(workload_.profile, banks_.slow);
  }
  const RoomShare share = share_room(banks_.room, claims, std::move(menus));

  for (const auto& [step, call] : calls) {
    if (share.menus[step] == nullptr) continue;
    const std::vector<TileOffer> offers = share.menus[step]->best_within(share.free_bytes[step]);
    if (!offers.empty()) schedule.tiles[call->op.op] = offers.front().choice;
  }
  const auto lowering = std::make_shared<const Lowering>(lower(workload_, std::move(schedule)));
  const Program& program = lowering->program;
  std::vector<double> ranks(program.planned_count, kTileRank);
  for (BufferIndex index = 0; index < plain.program.planned_count; ++index) {
    ranks[program.find(plain.program.buffers[index].id)] =
        share.is_granted[groups[index]] ? kGrantedRank : 1;
  }
  const Packing packing = packing_with_copies(workload_, *lowering, sharing);
  return fill_gaps({lowering, spread_over_memories(workload_, *lowering, packing, effort, ranks)});
}

}  // namespace toolkit
