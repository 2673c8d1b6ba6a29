// Operators that make, pick or rearrange elements, and control flow.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::movement {

OperatorTable table();

// These are in sources.cpp.
Converter constant, constant_of_shape, range, shape_of, size_of;

// These are in views.cpp.
Converter dropout, flatten, identity, reshape, squeeze, transpose, unsqueeze;

// These are in copies.cpp.
Converter concat, depth_to_space, expand_to, slice_of, space_to_depth, split;

// These are in margins.cpp.
Converter center_crop_pad, pad_of, tile;

// These are in gathers.cpp.
Converter compress, gather_along, gather_elements, gather_tuples, non_zero;

// These are in scatters.cpp.
Converter scatter_elements, scatter_into_cache, scatter_tuples;

// These are in selections.cpp.
Converter eye_like, one_hot, reverse_sequence, top_k, triangle;

// These are in lists.cpp.
Converter concat_from_sequence, sequence_at, sequence_construct, sequence_empty, sequence_erase,
    sequence_insert, sequence_length, split_to_sequence;

// These are in control_flow.cpp.
Converter branch, loop, scan;

}  // namespace toolkit::onnx::movement
