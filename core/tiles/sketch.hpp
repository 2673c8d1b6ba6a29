// A sketch lists the operators that make a run of layers tile by tile. The search weighs it, and
// the writer puts the same list into the graph.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/tiles/layers.hpp"

namespace toolkit::tiles {

/// This says where a tile gets the rows that it has in common with the tile before it.
enum class Halo {
  kept,        // They are sliced off, and joined to the new rows.
  narrow,      // Those of an expansion are computed again from its input, which keeps its own.
  recomputed,  // Each tile starts from the run's inputs.
};

/// The operators [first, end) run in `tiles` tiles, along `axis` of the last one's output.
struct TiledRun {
  OperatorId first = 0;
  OperatorId end = 0;
  std::size_t axis = 0;
  Halo halo = Halo::kept;
  std::int32_t tiles = 0;

  auto operator<=>(const TiledRun&) const = default;
};

/// Returns the cuts of the longest run that ends so and starts no earlier, the last operator's
/// first.
std::vector<const Cut*> cuts_back_from(const Layers& layers, const TiledRun& run);

struct Sketch {
  using PartId = std::size_t;

  /// These are some rows of one of the model's tensors.
  struct Part {
    TensorId tensor = kNoTensor;
    std::size_t axis = 0;
    RowRange rows;
    std::uint64_t bytes = 0;
    bool is_whole = false;  // It is the model's tensor itself, which the run reads or leaves.
  };

  enum class Action { layer, slice, pad, join };

  struct Step {
    Action action = Action::layer;
    std::vector<PartId> inputs;  // A layer has one for each input of its cut.
    PartId output = 0;
    /// These three are those of a layer, or of the layer after a pad.
    OperatorId op = 0;
    const Cut* cut = nullptr;
    Tile tile;
  };

  std::vector<Part> parts;
  std::vector<Step> steps;
};

/// Returns nothing if the run cannot be cut so.
std::optional<Sketch> sketch_of(const Layers& layers, const TiledRun& run);

/// These are estimates, but for the last two.
struct TileCosts {
  std::uint64_t head_bytes = 0;  // So many are alive at the fullest step.
  std::uint64_t added_tail_bytes = 0;
  std::uint64_t added_macs = 0;
  std::uint64_t added_operators = 0;
};

TileCosts costs_of(const Layers& layers, const TiledRun& run, const Sketch& sketch);

}  // namespace toolkit::tiles
