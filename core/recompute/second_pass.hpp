// Makes a tensor a second time for its late readers, so that it need not wait for them.
//
//   x -> expand -> t -> early ... late        x -> expand -> t -> early ... expand -> t' -> late
//                  '---------------'          '------------------------------'
//
// A long skip connection has this form, and so has the tensor that waits for the gate of a
// squeeze-and-excite.
#pragma once

#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit {

/// Says what becomes of the subgraph's inputs in a run.
enum class InputUse { overwritten, kept, streamed };

struct SecondPass {
  TensorId tensor = 0;
  OperatorId first_late_reader = 0;
  std::vector<OperatorId> repeated;  // They are in running order, and the last writes `tensor`.
  /// The tensor has so many bytes more than those that now wait in its place.
  std::uint64_t saved_bytes = 0;
  std::uint64_t added_macs = 0;
};

/// The operators must be in running order. Of the passes for one reader, each later one starts
/// further back, and saves more.
std::vector<SecondPass> find_second_passes(const Subgraph& subgraph, InputUse inputs,
                                           std::uint64_t least_saving, std::uint64_t most_macs);

/// The passes must have been found in this subgraph, and be for different readers.
void add_second_passes(Subgraph& subgraph, std::vector<SecondPass> passes, InputUse inputs);

}  // namespace toolkit
