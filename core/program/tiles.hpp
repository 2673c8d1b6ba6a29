// How a window operator takes its input in tiles, which are copied into a faster memory.
//
// A tile holds all that some rows and columns of the output read, padding included. So a smaller
// operator without padding computes each row of them, and writes it straight to its place. Tiles
// go from left to right and then down, and each keeps what it shares with the one before.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/graph/row_range.hpp"
#include "core/program/buffer.hpp"

namespace toolkit {

struct Workload;

/// Along one axis, output i reads `span` inputs from i x stride - before.
struct TileAxis {
  std::int32_t inputs = 0;
  std::int32_t outputs = 0;
  std::int32_t before = 0;
  std::int32_t stride = 1;
  std::int32_t span = 1;
  std::int32_t tile = 1;  // A tile is for so many outputs; the last may be for fewer.

  std::int32_t inputs_for(std::int32_t count) const { return (count - 1) * stride + span; }
};

/// This is one tile along one axis. Of its inputs, those below `kept` come from the tile before,
/// those in [first_loaded, end_loaded) from the image, and the others are padding.
struct TileSide {
  std::int32_t first_output = 0;
  std::int32_t outputs = 0;
  std::int32_t first_input = 0;  // It is negative in the padding.
  std::int32_t inputs = 0;
  std::int32_t kept = 0;
  std::int32_t first_loaded = 0;
  std::int32_t end_loaded = 0;

  std::int32_t end_output() const { return first_output + outputs; }
  std::int32_t loaded() const { return end_loaded - first_loaded; }
};

/// Returns the side that starts at output `first`, and stops at `end` or before.
inline TileSide tile_side(const TileAxis& axis, std::int32_t first, std::int32_t end, bool keeps) {
  TileSide side{first, std::min(axis.tile, end - first), first * axis.stride - axis.before};
  side.inputs = axis.inputs_for(side.outputs);
  side.kept = keeps ? std::max(axis.span - axis.stride, 0) : 0;
  side.first_loaded = std::clamp(-side.first_input, side.kept, side.inputs);
  side.end_loaded = std::clamp(axis.inputs - side.first_input, side.first_loaded, side.inputs);
  return side;
}

struct Tile {
  TileSide rows;
  TileSide columns;
  std::int32_t slot = 0;

  /// Returns the place of a pixel in its slot.
  std::int64_t pixel(std::int32_t row, std::int32_t column = 0) const {
    return std::int64_t{row} * columns.inputs + column;
  }
};

/// Each is one operator with its kernel, whose output is one row of a tile.
struct TileOperators {
  std::shared_ptr<const Workload> full;
  std::shared_ptr<const Workload> last;  // It is null unless the last tile of a row is narrower.
};

struct Tiles {
  TileAxis rows;
  TileAxis columns;
  std::uint64_t pixel_bytes = 0;
  std::uint64_t output_pixel_bytes = 0;
  std::uint8_t padding = 0;  // Each byte of padding has this value.
  std::int32_t slots = 1;    // With two, a tile arrives while the one before it is computed.
  std::uint64_t slot_bytes = 0;
  BufferIndex buffer = kNoBuffer;  // The slots lie in it, one after the other.
  TileOperators operators;

  bool are_full_width() const { return columns.tile == columns.outputs; }
  bool is_narrower(const Tile& tile) const { return tile.columns.outputs != columns.tile; }

  Tile first(RowRange band) const {
    return {tile_side(rows, band.first, band.end, false),
            tile_side(columns, 0, columns.outputs, false)};
  }
  std::optional<Tile> after(const Tile& tile, RowRange band) const {
    const std::int32_t slot = (tile.slot + 1) % slots;
    if (const std::int32_t column = tile.columns.end_output(); column < columns.outputs)
      return Tile{tile.rows, tile_side(columns, column, columns.outputs, true), slot};
    if (tile.rows.end_output() >= band.end) return {};
    return Tile{tile_side(rows, tile.rows.end_output(), band.end, are_full_width()),
                tile_side(columns, 0, columns.outputs, false), slot};
  }
};

/// Gives `next` all that does not come from the image. Counts and places are in pixels.
template <class Worker>
void prepare_tile(const Tiles& tiles, const Tile& last, const Tile& next, Worker& worker) {
  const auto& [rows, columns, slot] = next;
  if (rows.kept != 0) {
    worker.keep(slot, 0, last.slot, last.pixel(last.rows.outputs * tiles.rows.stride),
                next.pixel(rows.kept));
  }
  for (std::int32_t row = rows.kept; row < rows.inputs; ++row) {
    if (columns.kept != 0) {
      worker.keep(slot, next.pixel(row), last.slot,
                  last.pixel(row, last.columns.outputs * tiles.columns.stride), columns.kept);
    }
    const bool is_loaded = row >= rows.first_loaded && row < rows.end_loaded;
    const std::int32_t end = is_loaded ? columns.end_loaded : columns.first_loaded;
    worker.pad(slot, next.pixel(row, columns.kept), columns.first_loaded - columns.kept);
    worker.pad(slot, next.pixel(row, end), columns.inputs - end);
  }
}

/// Computes the output rows `band`. Each copy happens as late as its wait allows.
template <class Worker>
void run_tiles(const Tiles& tiles, RowRange band, Worker& worker) {
  std::optional<Tile> tile = tiles.first(band);
  prepare_tile(tiles, *tile, *tile, worker);
  while (tile) {
    const auto& [rows, columns, slot] = *tile;
    for (std::int32_t row = rows.first_loaded; row < rows.end_loaded && columns.loaded() != 0;
         ++row) {
      worker.load(slot, tile->pixel(row, columns.first_loaded), rows.first_input + row,
                  columns.first_input + columns.first_loaded, columns.loaded());
    }
    const std::optional<Tile> next = tiles.after(*tile, band);
    if (next && tiles.slots > 1) prepare_tile(tiles, *tile, *next, worker);
    for (std::int32_t row = 0; row < rows.outputs; ++row)
      worker.compute(*tile, tile->pixel(row * tiles.rows.stride), rows.first_output + row);
    if (next && tiles.slots == 1) prepare_tile(tiles, *tile, *next, worker);
    tile = next;
  }
}

}  // namespace toolkit
