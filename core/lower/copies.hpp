// This adds to a program the copies of tiles and weights that its schedule asks for, and the
// places that the firmware's own copies need.
#pragma once

#include <optional>
#include <vector>

#include "core/lower/schedule.hpp"
#include "core/program/program.hpp"

namespace toolkit {

/// Returns whether the operator is a window whose input can come in tiles. Its plugin may still
/// refuse the operators for them.
bool can_take_tiles(const Workload& workload, OperatorRef op);

/// Returns all but the buffer. The operator must be able to take tiles.
Tiles tiles_for(const Workload& workload, OperatorRef op, const TileChoice& choice);
Buffer tile_buffer(const Workload& workload, OperatorRef op, const Tiles& tiles);
/// Returns the buffer into which the operator's weights are copied. It must have a block of them.
Buffer weights_buffer(const Workload& workload, OperatorRef op);

/// Returns nothing if the operator's weights are read where they lie.
std::optional<Fetch> fetch_of(const Workload& workload, const Schedule& schedule, OperatorRef op);

/// They are sorted by id. Those whose role is `constant` lie outside the plan's RAM.
std::vector<Buffer> buffers_for_copies(const Workload& workload, const Schedule& schedule,
                                       const std::vector<SubgraphId>& called);

/// Binds the inputs and outputs to the memories that the profile names. `tensors` has a buffer for
/// each of the entry's.
void pin_edges(const Workload& workload, std::vector<Buffer>& tensors);

/// `program` has those buffers.
void add_copies(const Workload& workload, const Schedule& schedule, Program& program);

}  // namespace toolkit
