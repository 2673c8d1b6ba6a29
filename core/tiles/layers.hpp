// This is what the search for tiles knows of a model: each operator's cuts and its cost in RAM.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/plan/plan.hpp"
#include "core/tiles/cut.hpp"

namespace toolkit::tiles {

/// This is what an operator takes beside its operands.
struct Overhead {
  /// The runtime keeps these in its tail for the operator, its kernel and its output.
  std::uint64_t record_bytes = 0;
  std::uint64_t scratch_bytes = 0;
  /// It has a value for each input that the output may overwrite. Together the two then take so
  /// much more than the larger.
  std::vector<std::optional<std::uint64_t>> slack;

  /// Returns how many bytes an output shares with an input that nothing reads later.
  std::uint64_t shared_bytes(std::size_t slot, std::uint64_t input, std::uint64_t output) const;
};

struct Layer : Overhead {
  std::vector<std::optional<Cut>> cuts;  // They are indexed by the output's axis.
  std::uint64_t macs = 0;
  std::uint64_t live_bytes = 0;  // So many are alive while it runs whole.
};

struct Layers {
  Graph graph;  // The entry's operators are in the order in which they run.
  SubgraphId entry = 0;
  std::vector<Layer> layers;
  /// So many bytes are alive just before each operator, and after the last.
  std::vector<std::uint64_t> held_bytes;

  /// These three are indexed by tensor. A constant has no bytes, and what outlives the run has a
  /// last reader past the end.
  std::vector<std::uint64_t> bytes;
  std::vector<OperatorId> producer;
  std::vector<OperatorId> last_reader;

  /// These are for the operators that tiles add. The first two count a table each.
  Overhead slice;
  Overhead pad;
  Overhead join;

  const Subgraph& subgraph() const { return graph.subgraphs[entry]; }
};

/// `plan` is one of whole operators, for a runtime that takes written tiles.
Layers layers_of(const Plan& plan, const Target& target);

}  // namespace toolkit::tiles
