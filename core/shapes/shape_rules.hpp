// These rules give the shapes that TFLite defines for each operator's outputs.
#pragma once

#include "core/shapes/shape_query.hpp"

namespace toolkit {

using ShapeRule = OutputShapes(const ShapeQuery& query);

/// Returns null for control flow and resources, which need more than the operator, and for
/// operators whose definition Toolkit does not hold.
ShapeRule* shape_rule_of(OpCode code);

/// The table in shape_rules.cpp names these rules.
namespace shapes {

// These are in layer_shapes.cpp.
ShapeRule window, volume_window, transposed_window, dense, matrix_product, resized;
ShapeRule svdf, rnn_cell, rnn_sequence, lstm_cell, lstm_sequence, gru, two_way_rnn, two_way_lstm;

// These are in movement_shapes.cpp.
ShapeRule reshaped, squeezed, expanded, transposed, padded, tiled, dilated;
ShapeRule concatenated, packed, unpacked, split, split_by_sizes;
ShapeRule depth_to_space, space_to_depth, batch_to_space, space_to_batch;

// These are in selection_shapes.cpp.
ShapeRule sliced, strided, gathered, gathered_by_tuples, looked_up, one_hot;
ShapeRule reduced, arg_extreme, top_k, segments, unsorted_segments, suppressed;
ShapeRule coded_product, coded_gathered;

}  // namespace shapes
}  // namespace toolkit
