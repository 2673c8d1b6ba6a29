#include "core/copies/tile_menus.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/checked.hpp"
#include "core/copies/copy_packing.hpp"
#include "core/cost/copy_costs.hpp"
#include "core/cost/traffic.hpp"
#include "core/lower/copies.hpp"

namespace toolkit {
namespace {

/// Offers count as equal within this part of the cost without tiles.
constexpr std::uint64_t kNegligiblePart = 64;

/// Returns lengths that cut `extent` into nearly equal parts, each about a third below the last.
std::set<std::int32_t> tile_lengths(std::int32_t extent) {
  std::set<std::int32_t> lengths{1};
  for (std::int32_t parts = 1; parts < extent; parts += std::max(parts / 3, 1))
    lengths.insert((extent + parts - 1) / parts);
  return lengths;
}

}  // namespace

TileMenu::TileMenu(std::uint64_t in_place_cost, std::vector<TileOffer> offers)
    : in_place_cost_(in_place_cost), offers_(std::move(offers)) {
  std::erase_if(offers_, [&](const TileOffer& offer) { return offer.cost >= in_place_cost; });
  std::ranges::stable_sort(offers_, {}, &TileOffer::bytes);
  for (const TileOffer& offer : offers_)
    least_costs_.push_back(least_costs_.empty() ? offer.cost
                                                : std::min(offer.cost, least_costs_.back()));
}

std::uint64_t TileMenu::cost_within(std::uint64_t room) const {
  const auto fitting =
      std::ranges::upper_bound(offers_, room, {}, &TileOffer::bytes) - offers_.begin();
  return fitting == 0 ? in_place_cost_ : least_costs_[fitting - 1];
}

std::vector<TileOffer> TileMenu::best_within(std::uint64_t room, std::uint64_t distance) const {
  std::vector<TileOffer> fitting = offers_;
  std::erase_if(fitting, [&](const TileOffer& offer) {
    return offer.bytes > room || offer.overlap_distance > distance;
  });
  if (fitting.empty()) return fitting;
  const std::uint64_t good =
      std::ranges::min(fitting, {}, &TileOffer::cost).cost + in_place_cost_ / kNegligiblePart;
  std::ranges::stable_sort(fitting, {}, [&](const TileOffer& offer) {
    return std::pair(std::max(offer.cost, good), -offer.choice.slots);
  });
  return fitting;
}

const TileMenu* TileMenus::find(OperatorId op, std::int32_t band_rows, std::size_t memory) {
  const auto [entry, is_new] = menus_.try_emplace({op, band_rows, memory});
  if (const OperatorRef ref{workload_.entry, op}; is_new && can_take_tiles(workload_, ref))
    entry->second = make(ref, band_rows, memory);
  return entry->second ? &*entry->second : nullptr;
}

TileMenu TileMenus::make(OperatorRef op, std::int32_t band_rows, std::size_t memory) const {
  const Tiles least = tiles_for(workload_, op, {});
  const std::uint32_t alignment = tile_buffer(workload_, op, least).alignment;
  const std::int32_t height = least.rows.outputs;
  if (band_rows == 0) band_rows = height;
  const std::vector<RowRange> calls =
      rows_of_calls({.height = height}, (height + band_rows - 1) / band_rows, band_rows);
  const CopyCosts costs(workload_);
  const double waits = waits_per_byte(workload_.profile, memory);
  std::vector<TileOffer> offers;
  for (const std::int32_t columns : tile_lengths(least.columns.outputs)) {
    for (const std::int32_t rows : tile_lengths(band_rows)) {
      Tiles tiles = least;
      tiles.rows.tile = rows;
      tiles.columns.tile = columns;
      const std::uint64_t slot_bytes = align_up(
          tiles.pixel_bytes * tiles.rows.inputs_for(rows) * tiles.columns.inputs_for(columns),
          alignment);
      const bool is_one_tile = rows == band_rows && tiles.are_full_width();
      for (; tiles.slots <= (is_one_tile ? 1 : 2) && slot_bytes * tiles.slots <= room_;
           ++tiles.slots) {
        offers.push_back({{rows, columns, tiles.slots},
                          slot_bytes * tiles.slots,
                          costs.tiles(op, tiles, calls, waits, workload_.has_stored_weights(op)),
                          overlap_distance_of(tiles)});
      }
    }
  }
  const Traffic reads = first_input_traffic(workload_, op);
  const double in_place = static_cast<double>(reads.bytes) * reads.passes * waits;
  return {static_cast<std::uint64_t>(std::min(in_place, 0x1p58)), std::move(offers)};
}

}  // namespace toolkit
