#include "core/copies/copy_packing.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/lower/copies.hpp"
#include "core/search/arena_search.hpp"

namespace toolkit {

std::uint64_t overlap_distance_of(const Tiles& tiles) {
  std::uint64_t distance = 0;
  for (std::int32_t row = 0; row < tiles.rows.outputs; row += tiles.rows.tile) {
    const TileSide side = tile_side(tiles.rows, row, tiles.rows.outputs, false);
    distance = std::max(
        distance, excess(side.end_output() * tiles.output_pixel_bytes * tiles.columns.outputs,
                         std::max(side.first_input, 0) * tiles.pixel_bytes * tiles.columns.inputs));
  }
  return distance;
}

Packing packing_with_copies(const Workload& workload, const Lowering& lowering,
                            const std::vector<SharingOptions>& sharing) {
  std::vector<SharingOptions> options = sharing_for(workload, lowering.schedule, sharing);
  for (const auto& [op, choice] : lowering.schedule.tiles) {
    const std::uint64_t distance = align_up(
        overlap_distance_of(tiles_for(workload, {workload.entry, op}, choice)), workload.granule());
    std::vector<Reuse>& reuses = options[workload.entry].reuses[op];
    std::erase_if(reuses, [&](const Reuse& reuse) {
      return reuse.kind != Reuse::Kind::overlap ||
             distance >= workload.graph[TensorRef{workload.entry, reuse.output}].size();
    });
    for (Reuse& reuse : reuses) reuse.distance = std::max(reuse.distance, distance);
  }
  const Sharing chosen = choose_sharing(workload, lowering, options, Rigidity::every_tie);
  return make_packing(workload, lowering, within_memories(lowering.program, chosen, true));
}

}  // namespace toolkit
