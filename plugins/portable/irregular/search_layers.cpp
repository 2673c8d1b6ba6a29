#include <algorithm>
#include <bit>

#include "plugins/portable/irregular/irregular.hpp"
#include "plugins/portable/kernels/irregular/tkp_search.h"
#include "plugins/portable/kernels/irregular/tkp_suppress.h"

namespace toolkit::plugins::portable {

LayerPointer build_where(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const sdk::Tensor condition = op.input(0);
  require_type(op.output(), {TK_INT64}, "the output");
  expect_shape(op.output(), {op.output().dim(0), condition.rank()});
  auto layer = TKP_LAYER_OF(op, "tkp_search.c", tkp_where_params, tkp_where);
  TKP_SET(layer, kind, kind_of_elements(condition));
  TKP_SET(layer, elements, condition.elements());
  TKP_SET(layer, rank, condition.rank());
  TKP_SET(layer, strides, narrowed(strides_of(extents_of(condition), 1)));
  TKP_SET(layer, room, op.output().dim(0));
  TKP_SET(layer, count_output, count_output_of(op, 1));
  return layer;
}

LayerPointer build_unique(const sdk::Operator& op, const sdk::Values&, sdk::Kernel& kernel) {
  const sdk::Tensor input = op.input(0);
  expect_shape(input, {input.elements()});
  expect_shape(op.output(0), {op.output(0).elements()});
  expect_shape(op.output(1), extents_of(input));
  const std::int64_t values = bytes_per_element(input) == 1 ? 256 : INT32_MAX;
  const auto distinct = static_cast<std::uint64_t>(std::min(input.elements(), values));
  // At most three quarters of the slots fill.
  const auto slot_bits = static_cast<std::int64_t>(std::bit_width(distinct + distinct / 3 + 1));
  require(slot_bits < 29, "the input is too long");
  kernel.buffers = {{.role = "slots", .size = std::uint64_t{4} << slot_bits, .alignment = 4}};
  auto layer = TKP_LAYER_OF(op, "tkp_search.c", tkp_unique_params, tkp_unique);
  TKP_SET(layer, kind, kind_of_elements(input));
  TKP_SET(layer, index_kind, kind_of_elements(op.output(1)));
  TKP_SET(layer, elements, input.elements());
  TKP_SET(layer, slot_bits, slot_bits);
  TKP_SET(layer, room, op.output().elements());
  TKP_SET(layer, count_output, count_output_of(op, 2));
  return layer;
}

LayerPointer build_top_k(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  constexpr Types kIndices{TK_INT16, TK_INT32, TK_INT64};
  const sdk::Tensor input = op.input(0);
  const sdk::Tensor wanted = op.input(1);
  require_type(wanted, kIndices, "k");
  require(wanted.is_constant(), "k must be a constant");
  expect_one_element(wanted);
  const std::int64_t k =
      wanted.type() == TK_INT16 ? wanted.values<std::int16_t>()[0] : wanted.integers()[0];
  const std::int64_t row_size = input.dim(-1);
  expect(k >= 0 && k <= row_size, "k exceeds the input's last axis");
  Extents shape = extents_of(input);
  shape.back() = k;
  expect_shape(op.output(0), shape);
  expect_shape(op.output(1), shape);
  require_type(op.output(1), kIndices, "the indices");
  require(op.output(1).type() != TK_INT16 || row_size <= INT16_MAX + 1,
          "the last axis is too long for int16 indices");
  auto layer = TKP_LAYER_OF(op, "tkp_search.c", tkp_top_params, tkp_top_k);
  TKP_SET(layer, kind, kind_of_elements(input));
  TKP_SET(layer, index_kind, kind_of_elements(op.output(1)));
  TKP_SET(layer, rows, elements_of(shape, 0, shape.size() - 1));
  TKP_SET(layer, row_size, row_size);
  TKP_SET(layer, k, k);
  layer->unread_inputs = {1};
  return layer;
}

LayerPointer build_suppression(const sdk::Operator& op, const sdk::Values&, sdk::Kernel& kernel) {
  const std::int64_t boxes = op.input(1).elements();
  const std::int64_t room = op.output().elements();
  const bool has_scores = op.output_count() == 3;
  expect_shape(op.input(0), {boxes, 4});
  for (std::size_t i = 2; i < op.input_count(); ++i) expect_one_element(op.input(i));
  for (std::size_t i = 0; i + 1 < op.output_count(); ++i) expect_shape(op.output(i), {room});
  expect_one_element(op.output(op.output_count() - 1));
  expect(!op.input(2).is_constant() || op.input(2).integers()[0] == room,
         "the output does not have the size that it asks for");
  const bool may_decay =
      has_scores && (!op.input(5).is_constant() || op.input(5).values<float>()[0] != 0);
  kernel.buffers = {{.role = "candidates",
                     .size = product({std::max<std::int64_t>(boxes, 1), may_decay ? 12 : 4}),
                     .alignment = 4}};
  auto layer = TKP_LAYER_OF(op, "tkp_suppress.c", tkp_suppress_params, tkp_suppress);
  TKP_SET(layer, boxes, boxes);
  TKP_SET(layer, room, room);
  TKP_SET(layer, has_scores, has_scores ? 1 : 0);
  TKP_SET(layer, may_decay, may_decay ? 1 : 0);
  return layer;
}

}  // namespace toolkit::plugins::portable
