#include "plugins/portable/irregular/irregular.hpp"
#include "plugins/portable/kernels/irregular/tkp_counts.h"

namespace toolkit::plugins::portable {

LayerPointer build_range(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const sdk::Tensor output = op.output();
  for (std::size_t i = 0; i < op.input_count(); ++i) expect_one_element(op.input(i));
  expect_shape(output, {output.elements()});
  auto layer = output.type() == TK_FLOAT32
                   ? TKP_LAYER_OF(op, "tkp_counts.c", tkp_range_params, tkp_range_f32)
                   : TKP_LAYER_OF(op, "tkp_counts.c", tkp_range_params, tkp_range_integers);
  TKP_SET(layer, kind, kind_of_elements(output));
  TKP_SET(layer, room, output.elements());
  TKP_SET(layer, count_output, count_output_of(op, 1));
  return layer;
}

LayerPointer build_take_count(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const sdk::Values options = op.options();
  expect_one_element(op.input(0));
  expect_one_element(op.output());
  expect(options.integer("room") >= 0 && options.integer("first") >= 0, "an option is negative");
  auto layer = TKP_LAYER_OF(op, "tkp_counts.c", tkp_count_params, tkp_take_count);
  TKP_SET(layer, kind, kind_of_elements(op.input(0)));
  TKP_SET(layer, room, options.integer("room"));
  TKP_SET(layer, may_be_all, options.integer("may_be_all"));
  TKP_SET(layer, is_end, options.integer("is_end"));
  TKP_SET(layer, first, options.integer("first"));
  return layer;
}

LayerPointer build_fill_room(const sdk::Operator& op, const sdk::Values&, sdk::Kernel& kernel) {
  Extents shape = extents_of(op.input(0));
  expect_shape(op.output(), shape);
  expect_one_element(op.input(1));
  for (const std::size_t i : {2, 3}) {
    if (!op.has_input(i)) continue;
    require_type(op.input(i), {TK_INT32}, "a count");
    expect_one_element(op.input(i));
  }
  if (op.has_input(3)) require_type(op.input(0), {TK_INT32, TK_INT64}, "the indices");
  if (shape.empty()) shape = {1};
  const std::size_t axis = axis_index(op.options().integer("axis"), shape.size());
  if (op.output().size() != 0) kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  auto layer = TKP_LAYER_OF(op, "tkp_counts.c", tkp_room_params, tkp_fill_room);
  TKP_SET(layer, kind, kind_of_elements(op.output()));
  TKP_SET(layer, outer, elements_of(shape, 0, axis));
  TKP_SET(layer, room, shape[axis]);
  TKP_SET(layer, inner, elements_of(shape, axis + 1));
  TKP_SET(layer, has_count, op.has_input(2) ? 1 : 0);
  TKP_SET(layer, has_limit, op.has_input(3) ? 1 : 0);
  return layer;
}

}  // namespace toolkit::plugins::portable
