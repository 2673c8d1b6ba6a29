// These passes give operators a form in which they can be stages of a cascade.
#pragma once

#include "core/passes/passes.hpp"

namespace toolkit {

/// A stage has one output, so a split within rows becomes a slice for each part.
Pass slice_splits;
/// Removes slices and splits that take all of their input.
Pass remove_whole_slices;
/// Makes one dilated convolution of SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND.
Pass fold_dilations;

/// Returns whether make_time_the_rows may let a cascade form.
bool has_sequences(const Subgraph& subgraph);
/// Gives sequences of the shapes [1, T, C] and [1, 1, T, C] the shape [1, T, 1, C].
Pass make_time_the_rows;

}  // namespace toolkit
