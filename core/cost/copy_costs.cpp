#include "core/cost/copy_costs.hpp"

#include <algorithm>

#include "core/cost/each_run_statement.hpp"
#include "core/graph/geometry.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {
namespace {

constexpr double kWordBytes = 4;
/// These are guesses: for a hook around memcpy, for setting up a DMA, and for finding the next
/// tile.
constexpr double kHookCycles = 16;
constexpr double kDmaStartCycles = 40;
constexpr double kTileCycles = 70;
constexpr double kUntimedTileCall = 300;

std::uint64_t whole_cycles(double cycles) {
  return static_cast<std::uint64_t>(std::clamp(cycles, 0.0, 0x1p58));
}

double real(std::uint64_t count) { return static_cast<double>(count); }

/// These are sums over the tiles along one axis.
struct SideSums {
  std::uint64_t tiles = 0;
  std::uint64_t inputs = 0;
  std::uint64_t fresh = 0;  // These inputs are not kept.
  std::uint64_t loaded = 0;
  std::uint64_t keeping_tiles = 0;
  std::uint64_t loading_tiles = 0;
  std::uint64_t padded_ends = 0;

  void add(const TileAxis& axis, std::int32_t first, std::int32_t end, bool keeps) {
    for (std::int32_t at = first; at < end; at += axis.tile) {
      const TileSide side = tile_side(axis, at, end, keeps && at != first);
      ++tiles;
      inputs += side.inputs;
      fresh += side.inputs - side.kept;
      loaded += side.loaded();
      keeping_tiles += side.kept != 0 ? 1 : 0;
      loading_tiles += side.loaded() != 0 ? 1 : 0;
      padded_ends +=
          (side.first_loaded != side.kept ? 1 : 0) + (side.end_loaded != side.inputs ? 1 : 0);
    }
  }
};

}  // namespace

double waits_per_byte(const Profile& profile, std::size_t memory) {
  const double cheapest = std::ranges::min_element(profile.memories, {}, &Memory::cost)->cost;
  return (profile.memories[memory].cost / cheapest - 1) / kWordBytes;
}

double share_in_tail(const Workload& workload, const Step& step, const View& operand) {
  if (!operand.is_split()) return 0;
  const Operator& op = workload.graph[step.op];
  const bool accumulates = workload.kernel(step.op).rows == TK_ROWS_ACCUMULATE;
  const double height = height_of(
      workload.graph[TensorRef{step.op.subgraph, accumulates ? op.inputs[0] : op.outputs[0]}]);
  return std::clamp(1 - operand.tail.switch_row / height, 0.0, 1.0);
}

double waits_of_image(const Workload& workload, const Placement& placement, const Step& step) {
  const auto waits = [&](BufferIndex buffer) {
    return buffer < placement.addresses.size()
               ? waits_per_byte(workload.profile, placement[buffer].memory)
               : 0;
  };
  const View& image = step.inputs[0];
  const double share = share_in_tail(workload, step, image);
  return (1 - share) * waits(image.buffer) + share * waits(image.tail.buffer);
}

std::vector<RowRange> rows_of_calls(const Pace& pace, std::int64_t turns,
                                    std::int32_t ticks_per_turn) {
  std::vector<RowRange> calls;
  for (std::int64_t turn = 0; turn < turns; ++turn) {
    if (const RowRange rows = pace.rows_in(turn, ticks_per_turn); !rows.empty())
      calls.push_back(rows);
  }
  return calls;
}

std::map<OperatorRef, std::vector<RowRange>> rows_of_tiled_calls(const Program& program) {
  std::map<OperatorRef, std::vector<RowRange>> rows;
  const Loop* loop = nullptr;
  each_run_statement(program, program.entry, [&](const Statement& statement) {
    if (const auto* found = std::get_if<Loop>(&statement.is)) loop = found;
    if (const auto* band = std::get_if<Band>(&statement.is)) {
      for (const Statement& inner : band->body) {
        const Step* step = as_step(inner);
        if (step != nullptr && step->tiles)
          rows[step->op] = rows_of_calls(band->pace, loop->turns, loop->ticks_per_turn);
      }
    }
    if (const Step* step = as_step(statement); step != nullptr && step->tiles)
      rows.try_emplace(step->op, std::vector<RowRange>{{0, step->tiles->rows.outputs}});
  });
  return rows;
}

TileCounts count_tiles(const Tiles& tiles, std::span<const RowRange> calls) {
  SideSums rows;
  SideSums columns;
  for (const RowRange call : calls)
    rows.add(tiles.rows, call.first, call.end, tiles.are_full_width());
  columns.add(tiles.columns, 0, tiles.columns.outputs, true);
  const std::uint64_t loaded = rows.loaded * columns.loaded;
  const std::uint64_t fresh = rows.fresh * columns.fresh;
  return {.tiles = rows.tiles * columns.tiles,
          .starts = rows.loaded * columns.loading_tiles,
          .loaded_bytes = loaded * tiles.pixel_bytes,
          .kept_bytes = (rows.inputs * columns.inputs - fresh) * tiles.pixel_bytes,
          .padded_bytes = (fresh - loaded) * tiles.pixel_bytes,
          .moves = rows.keeping_tiles + rows.fresh * (columns.keeping_tiles + columns.padded_ends) +
                   (rows.fresh - rows.loaded) * columns.loading_tiles};
}

CopyTime CopyCosts::through_hooks(std::uint64_t starts, std::uint64_t bytes, double reading) const {
  if (workload_.profile.copies.has_dma) {
    return {whole_cycles(real(starts) * kDmaStartCycles),
            whole_cycles(real(bytes) / kWordBytes + reading)};
  }
  return {whole_cycles(real(starts) * (kHookCycles + real(host_.move)) +
                       real(bytes) * host_.moved_byte + reading)};
}

CopyTime CopyCosts::weights(OperatorRef op) const {
  const Profile& profile = workload_.profile;
  const std::uint64_t bytes = workload_.kernel(op).weights->size;
  if (const std::optional<WeightStorage>& storage = profile.copies.storage) {
    const std::uint64_t reading =
        storage->start_cycles + whole_cycles(real(bytes) * storage->cycles_per_byte);
    return profile.copies.has_dma ? CopyTime{whole_cycles(kDmaStartCycles), reading}
                                  : CopyTime{reading};
  }
  return through_hooks(1, bytes,
                       real(bytes) / profile.flash.line_bytes * profile.flash.wait_states);
}

/// Weights that fit the cache stay there from one call to the next.
double CopyCosts::tile_call(const Workload& part, bool has_weights_in_ram) const {
  const KernelChoice& kernel = part.kernel({0, 0});
  const bool misses_none =
      kernel.weights && kernel.weights->cost &&
      (has_weights_in_ram || kernel.weights->size <= workload_.profile.flash.data_cache);
  return real((misses_none ? kernel.weights->cost : kernel.cost)->whole.cycles);
}

std::uint64_t CopyCosts::tiles(OperatorRef op, const Tiles& tiles, std::span<const RowRange> calls,
                               double waits, bool has_weights_in_ram) const {
  const KernelChoice& kernel = workload_.kernel(op);
  const KernelCost* const cost =
      has_weights_in_ram && kernel.weights->cost ? kernel.weights->cost.get() : kernel.cost.get();
  const double each_call = cost != nullptr ? real(cost->by_rows.call_cycles) : kUntimedTileCall;
  const double plain =
      each_call * real(calls.size() - 1) +
      real(cost != nullptr
               ? (calls.size() > 1 ? cost->by_rows : cost->whole).cycles
               : count_macs(workload_.graph.subgraphs[op.subgraph], workload_.graph[op]));
  const std::int32_t full_tiles = tiles.columns.outputs / tiles.columns.tile;
  const bool has_last = tiles.columns.outputs % tiles.columns.tile != 0;
  const double kernel_calls = real(tiles.rows.outputs) * (full_tiles + (has_last ? 1 : 0));
  double computing = plain + each_call * (kernel_calls - real(calls.size()));
  const auto& [full, last] = tiles.operators;
  const auto is_timed = [](const auto& part) { return part && part->kernel({0, 0}).cost; };
  if (cost != nullptr && is_timed(full) && (!has_last || is_timed(last))) {
    computing = tiles.rows.outputs * (full_tiles * tile_call(*full, has_weights_in_ram) +
                                      (has_last ? tile_call(*last, has_weights_in_ram) : 0));
  }
  const TileCounts counts = count_tiles(tiles, calls);
  const CopyTime loading =
      through_hooks(counts.starts, counts.loaded_bytes, real(counts.loaded_bytes) * waits);
  // Each call waits for its first tile.
  const double later_tiles = 1 - real(calls.size()) / real(counts.tiles);
  const double hidden =
      tiles.slots > 1 ? later_tiles * std::min(real(loading.beside), computing) : 0;
  return whole_cycles(std::max(computing - plain, 0.0) + kernel_calls * real(host_.band_call) +
                      real(loading.total()) - hidden + real(counts.tiles) * kTileCycles +
                      real(counts.moves * host_.move) +
                      real(counts.kept_bytes + counts.padded_bytes) * host_.moved_byte);
}

}  // namespace toolkit
