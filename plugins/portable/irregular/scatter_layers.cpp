#include <algorithm>

#include "plugins/portable/irregular/irregular.hpp"
#include "plugins/portable/kernels/irregular/tkp_scatter.h"

namespace toolkit::plugins::portable {
namespace {

auto scatter_layer(const sdk::Operator& op, NamedKernel<tkp_scatter_params> function,
                   const sdk::Tensor& shape_operand, std::int64_t count, std::int64_t depth) {
  const sdk::Tensor output = op.output();
  const Extents shape = extents_of(output);
  expect_shape(shape_operand, {output.rank()});
  if (shape_operand.is_constant()) expect_shape(output, shape_operand.integers());
  auto layer = TKP_LAYER(op, "tkp_scatter.c", tkp_scatter_params, function);
  TKP_SET(layer, kind, kind_of_elements(output));
  TKP_SET(layer, index_kind, kind_of_elements(op.input(0)));
  TKP_SET(layer, shape_kind, kind_of_elements(shape_operand));
  TKP_SET(layer, count, count);
  TKP_SET(layer, depth, depth);
  TKP_SET(layer, run, elements_of(shape, depth));
  TKP_SET(layer, elements, output.elements());
  TKP_SET(layer, rank, output.rank());
  TKP_SET(layer, extents, narrowed(shape));
  return layer;
}

}  // namespace

LayerPointer build_scatter(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const Extents shape = extents_of(op.output());
  const std::int64_t depth = op.input(0).dim(-1);
  expect(depth <= std::ssize(shape), "an index has more parts than the output has axes");
  Extents updates = extents_of(op.input(0));
  updates.pop_back();
  const std::int64_t count = elements_of(updates, 0);
  updates.insert(updates.end(), shape.begin() + depth, shape.end());
  expect_shape(op.input(1), updates);
  auto layer = scatter_layer(op, TKP_KERNEL(tkp_scatter_nd), op.input(2), count, depth);
  TKP_SET(layer, is_bool, op.output().type() == TK_BOOL ? 1 : 0);
  return layer;
}

LayerPointer build_sparse_to_dense(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const sdk::Tensor indices = op.input(0);
  const sdk::Tensor values = op.input(2);
  expect(indices.rank() <= 2, "the indices have more than 2 dimensions");
  const std::int64_t count = indices.rank() == 0 ? 1 : indices.dim(0);
  const std::int64_t depth = indices.rank() == 2 ? indices.dim(1) : 1;
  expect(depth == op.output().rank(), "an index must have a part for each axis of the output");
  if (values.rank() != 0) expect_shape(values, {count});
  expect_one_element(op.input(3));
  auto layer = scatter_layer(op, TKP_KERNEL(tkp_sparse_to_dense), op.input(1), count, depth);
  TKP_SET(layer, value_step, values.rank());
  return layer;
}

LayerPointer build_segment_sum(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const std::int64_t rows = op.input(0).dim(0);
  Extents shape = extents_of(op.input(0));
  shape[0] = op.output().dim(0);
  expect_shape(op.input(1), {rows});
  expect_shape(op.output(), shape);
  auto layer = TKP_LAYER_OF(op, "tkp_scatter.c", tkp_segment_params, tkp_segment_sum);
  TKP_SET(layer, kind, kind_of_elements(op.input(0)));
  TKP_SET(layer, index_kind, kind_of_elements(op.input(1)));
  TKP_SET(layer, rows, rows);
  TKP_SET(layer, run, elements_of(shape, 1));
  TKP_SET(layer, room, shape[0]);
  TKP_SET(layer, count_output, count_output_of(op, 1));
  return layer;
}

LayerPointer build_diagonal(const sdk::Operator& op, const sdk::Values&, sdk::Kernel& kernel) {
  const std::size_t source = op.input_count() - 1;
  const sdk::Tensor output = op.output();
  const std::int64_t rows = output.dim(-2);
  const std::int64_t columns = output.dim(-1);
  Extents diagonals = extents_of(output);
  diagonals.pop_back();
  diagonals.back() = std::min(rows, columns);
  expect_shape(op.input(source), diagonals);
  if (source == 0) {
    expect(rows == columns, "the output's matrices are not square");
  } else {
    expect_shape(op.input(0), extents_of(output));
    if (output.size() != 0) kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  }
  auto layer = TKP_LAYER_OF(op, "tkp_scatter.c", tkp_diagonal_params, tkp_set_diagonal);
  TKP_SET(layer, source, static_cast<std::int64_t>(source));
  TKP_SET(layer, matrices, elements_of(diagonals, 0, diagonals.size() - 1));
  TKP_SET(layer, rows, rows);
  TKP_SET(layer, columns, columns);
  TKP_SET(layer, element_bytes, bytes_per_element(output));
  return layer;
}

LayerPointer build_reverse_sequence(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const Extents shape = extents_of(op.input(0));
  const std::size_t batch_axis = axis_index(op.options().integer("batch_dim"), shape.size());
  const std::size_t step_axis = axis_index(op.options().integer("seq_dim"), shape.size());
  expect(batch_axis != step_axis, "the batch and the sequence have one axis");
  expect_shape(op.input(1), {shape[batch_axis]});
  expect_shape(op.output(), shape);
  const std::size_t inner = std::max(batch_axis, step_axis) + 1;
  auto layer = TKP_LAYER_OF(op, "tkp_scatter.c", tkp_sequence_params, tkp_reverse_sequence);
  TKP_SET(layer, length_kind, kind_of_elements(op.input(1)));
  TKP_SET(layer, runs, elements_of(shape, 0, inner));
  TKP_SET(layer, run, elements_of(shape, inner) * bytes_per_element(op.output()));
  TKP_SET(layer, batches, shape[batch_axis]);
  TKP_SET(layer, batch_stride, elements_of(shape, batch_axis + 1, inner));
  TKP_SET(layer, steps, shape[step_axis]);
  TKP_SET(layer, step_stride, elements_of(shape, step_axis + 1, inner));
  return layer;
}

}  // namespace toolkit::plugins::portable
