// What concerns copies: tiles, copied weights, and the memories that a profile pins.
#pragma once

#include "core/graph/row_range.hpp"
#include "core/verify/playback.hpp"

namespace toolkit {

/// Whether the step's tiles can be played at all.
bool has_well_formed_tiles(const Workload& workload, const Program& program, const Step& step);

/// Plays the tiles for these rows of the output, pixel by pixel, and reports unless each call gets
/// what the operator's definition needs. It passes over a step without tiles. With no rows, it
/// takes all.
void check_tiles(Playback& playback, const Step& step, RowRange rows = {});

/// How far below its input the output of a whole step with tiles must start.
std::uint64_t tiled_overlap_distance(const Workload& workload, const Step& step);

/// Reports unless the step finds its weights in RAM, if it is to or they lie in storage.
void read_copied_weights(Playback& playback, const Step& step);

/// Reports inputs and outputs that are not in the memory which the profile names.
void check_pinned_edges(Playback& playback);

}  // namespace toolkit
