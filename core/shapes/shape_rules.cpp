#include "core/shapes/shape_rules.hpp"

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/shapes/shape_values.hpp"

namespace toolkit {
namespace {

template <std::size_t kInput>
OutputShapes like_input(const ShapeQuery& query) {
  return {query.shape(kInput)};
}

template <std::size_t kInput>
OutputShapes given_by_input(const ShapeQuery& query) {
  const auto extents = query.integers(kInput);
  return extents ? OutputShapes{*extents} : OutputShapes{};
}

OutputShapes broadcast_inputs(const ShapeQuery& query) {
  Extents shape;
  for (std::size_t i = 0; i < query.op().kind().required_inputs; ++i) {
    shape = broadcast_together(shape, query.shape(i));
  }
  return {shape};
}

/// Its condition, if it has one axis, chooses along the first.
OutputShapes selected(const ShapeQuery& query) {
  if (query.shape(0).size() != 1) return broadcast_inputs(query);
  return {broadcast_together(query.shape(1), query.shape(2))};
}

OutputShapes scalar_output(const ShapeQuery& /*query*/) { return {Extents{}}; }

OutputShapes list_of_extents(const ShapeQuery& query) {
  return {Extents{std::ssize(query.shape(0))}};
}

OutputShapes longer_list(const ShapeQuery& query) {
  return {Extents{std::max(query.shape_of_rank(0, 1)[0], query.shape_of_rank(1, 1)[0])}};
}

OutputShapes range_list(const ShapeQuery& query) {
  return {Extents{range_length(query).value_or(kUnknownExtent)}};
}

OutputShapes true_positions(const ShapeQuery& query) {
  return {Extents{kUnknownExtent, std::ssize(query.shape(0))}};
}

OutputShapes distinct_values(const ShapeQuery& query) { return {{kUnknownExtent}, query.shape(0)}; }

OutputShapes diagonal_matrices(const ShapeQuery& query) {
  Extents shape = query.shape_of_least_rank(0, 1);
  shape.push_back(shape.back());
  return {shape};
}

OutputShapes spectrum(const ShapeQuery& query) {
  Extents shape = query.shape_of_least_rank(0, 2);
  const auto lengths = query.integers(1, 2);
  shape.end()[-2] = lengths ? (*lengths)[0] : kUnknownExtent;
  shape.back() = lengths ? (*lengths)[1] / 2 + 1 : kUnknownExtent;
  return {shape};
}

OutputShapes samples(const ShapeQuery& query) {
  return {Extents{query.shape_of_rank(0, 2)[0], query.integer(1).value_or(kUnknownExtent)}};
}

OutputShapes reinterpreted(const ShapeQuery& query) {
  const std::int64_t from = traits_of(query.input(0).type).block_bytes;
  const std::int64_t to = traits_of(query.output().type).block_bytes;
  Extents shape = query.shape_of_least_rank(0, from < to ? 1 : 0);
  if (from > to) shape.push_back(divided(from, to));
  if (from < to) shape.pop_back();
  return {shape};
}

OutputShapes hash_projection(const ShapeQuery& query) {
  constexpr std::int64_t kSparse = 1;
  const Extents hashes = query.shape_of_rank(0, 2);
  return {Extents{query.option("type") == kSparse ? hashes[0] : product_of(hashes)}};
}

std::map<OpCode, ShapeRule*> shape_rule_table() {
  using enum OpCode;
  using namespace shapes;
  const std::pair<ShapeRule*, std::vector<OpCode>> rows[] = {
      {like_input<0>,
       {ADD_N, BUCKETIZE, COMPLEX_ABS, CUMSUM, DENSIFY, DYNAMIC_UPDATE_SLICE, FAKE_QUANT, IMAG,
        INSTANCE_NORM, LOCAL_RESPONSE_NORMALIZATION, MATRIX_SET_DIAG, REAL, REVERSE_SEQUENCE,
        REVERSE_V2, RMS_NORM, ROPE}},
      {like_input<0>,
       {STABLEHLO_ABS, STABLEHLO_ADD, STABLEHLO_AND, STABLEHLO_CBRT, STABLEHLO_COMPARE,
        STABLEHLO_CONVERT, STABLEHLO_COSINE, STABLEHLO_DIVIDE, STABLEHLO_DYNAMIC_UPDATE_SLICE}},
      {like_input<0>,
       {STABLEHLO_EXPONENTIAL, STABLEHLO_FLOOR, STABLEHLO_LOG, STABLEHLO_LOGISTIC,
        STABLEHLO_MAXIMUM, STABLEHLO_MINIMUM, STABLEHLO_MULTIPLY, STABLEHLO_NEGATE, STABLEHLO_OR,
        STABLEHLO_POWER, STABLEHLO_REMAINDER, STABLEHLO_RSQRT, STABLEHLO_SCATTER,
        STABLEHLO_SHIFT_LEFT, STABLEHLO_SUBTRACT, STABLEHLO_TANH}},
      {like_input<1>, {HASHTABLE_FIND, STABLEHLO_CLAMP, STABLEHLO_SELECT}},
      {given_by_input<0>, {FILL, RANDOM_STANDARD_NORMAL, RANDOM_UNIFORM}},
      {given_by_input<1>, {BROADCAST_TO, SPARSE_TO_DENSE}},
      {given_by_input<2>, {SCATTER_ND}},
      {selected, {SELECT}},
      {scalar_output, {RANK}},
      {list_of_extents, {SHAPE}},
      {longer_list, {BROADCAST_ARGS}},
      {range_list, {RANGE}},
      {true_positions, {WHERE}},
      {distinct_values, {UNIQUE}},
      {diagonal_matrices, {MATRIX_DIAG}},
      {spectrum, {RFFT2D}},
      {samples, {MULTINOMIAL}},
      {reinterpreted, {BITCAST}},
      {hash_projection, {LSH_PROJECTION}},

      {window, {AVERAGE_POOL_2D, CONV_2D, DEPTHWISE_CONV_2D, L2_POOL_2D, MAX_POOL_2D}},
      {volume_window, {CONV_3D}},
      {transposed_window, {CONV_3D_TRANSPOSE, TRANSPOSE_CONV}},
      {dense, {FULLY_CONNECTED}},
      {matrix_product, {BATCH_MATMUL}},
      {resized, {RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR}},
      {svdf, {SVDF}},
      {rnn_cell, {RNN}},
      {rnn_sequence, {UNIDIRECTIONAL_SEQUENCE_RNN}},
      {lstm_cell, {LSTM}},
      {lstm_sequence, {UNIDIRECTIONAL_SEQUENCE_LSTM}},
      {gru, {GRU}},
      {two_way_rnn, {BIDIRECTIONAL_SEQUENCE_RNN}},
      {two_way_lstm, {BIDIRECTIONAL_SEQUENCE_LSTM}},

      {reshaped, {RESHAPE}},
      {squeezed, {SQUEEZE}},
      {expanded, {EXPAND_DIMS}},
      {transposed, {TRANSPOSE}},
      {padded, {MIRROR_PAD, PAD, PADV2}},
      {tiled, {TILE}},
      {dilated, {DILATE}},
      {concatenated, {CONCATENATION}},
      {packed, {PACK}},
      {unpacked, {UNPACK}},
      {split, {SPLIT}},
      {split_by_sizes, {SPLIT_V}},
      {depth_to_space, {DEPTH_TO_SPACE}},
      {space_to_depth, {SPACE_TO_DEPTH}},
      {batch_to_space, {BATCH_TO_SPACE_ND}},
      {space_to_batch, {SPACE_TO_BATCH_ND}},

      {sliced, {SLICE}},
      {strided, {STRIDED_SLICE}},
      {gathered, {GATHER}},
      {gathered_by_tuples, {GATHER_ND}},
      {looked_up, {EMBEDDING_LOOKUP, HASHTABLE_LOOKUP}},
      {one_hot, {ONE_HOT}},
      {reduced, {MEAN, REDUCE_ALL, REDUCE_ANY, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, SUM}},
      {arg_extreme, {ARG_MAX, ARG_MIN}},
      {top_k, {TOPK_V2}},
      {segments, {SEGMENT_SUM}},
      {unsorted_segments,
       {UNSORTED_SEGMENT_MAX, UNSORTED_SEGMENT_MIN, UNSORTED_SEGMENT_PROD, UNSORTED_SEGMENT_SUM}},
      {suppressed, {NON_MAX_SUPPRESSION_V4, NON_MAX_SUPPRESSION_V5}},
      {coded_product, {BCQ_FULLY_CONNECTED}},
      {coded_gathered, {BCQ_GATHER}},
  };
  std::map<OpCode, ShapeRule*> table;
  for (const OperatorKind& kind : known_operator_kinds()) {
    if (kind.access == Access::elementwise) table[kind.code] = broadcast_inputs;
    if (kind.access == Access::last_axis) table[kind.code] = like_input<0>;
  }
  for (const auto& [rule, codes] : rows) {
    for (const OpCode code : codes) table[code] = rule;
  }
  return table;
}

}  // namespace

ShapeRule* shape_rule_of(OpCode code) {
  static const std::map<OpCode, ShapeRule*> table = shape_rule_table();
  const auto found = table.find(code);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace toolkit
