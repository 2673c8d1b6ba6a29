#include <cmath>

#include "plugins/portable/kernels/tkp_move.h"
#include "plugins/portable/operators/hybrid.hpp"
#include "plugins/portable/operators/movement.hpp"

namespace toolkit::plugins::portable {
namespace {

using enum Sharing;
using sdk::Kernel;
using sdk::Operator;
using sdk::Tensor;
using sdk::Values;

auto copy_layer(const Operator& op, NamedKernel<tkp_copy_params> function,
                std::size_t first_unread) {
  auto layer = TKP_LAYER(op, "tkp_move.c", tkp_copy_params, function);
  TKP_SET(layer, bytes, static_cast<std::int64_t>(op.output().size()));
  for (std::size_t i = first_unread; i < op.input_count(); ++i) layer->unread_inputs.push_back(i);
  return layer;
}

LayerPointer constant_layer(const Operator& op, std::vector<std::uint8_t> bytes) {
  auto layer = copy_layer(op, TKP_KERNEL(tkp_constant), 0);
  TKP_SET(layer, table, std::move(bytes));
  return layer;
}

LayerPointer build_view(const Operator& op, const Values&, Kernel&) {
  expect(op.input(0).size() == op.output().size(), "the input and the output differ in size");
  return copy_layer(op, TKP_KERNEL(tkp_copy), 1);
}

LayerPointer build_zeros(const Operator& op, const Values&, Kernel&) {
  expect_shape(op.output(), extents_of(op.input(0)));
  require(op.output().zero_point() == 0, "it stores 0, whatever the zero point", "use FILL");
  return copy_layer(op, TKP_KERNEL(tkp_zeros), 0);
}

LayerPointer build_shape(const Operator& op, const Values&, Kernel&) {
  expect_shape(op.output(), {op.input(0).rank()});
  std::vector<std::uint8_t> bytes;
  for (const std::int64_t extent : op.input(0).shape()) {
    for (std::int64_t i = 0; i < bytes_per_element(op.output()); ++i)
      bytes.push_back(static_cast<std::uint8_t>(extent >> 8 * i));
  }
  return constant_layer(op, std::move(bytes));
}

LayerPointer build_rank(const Operator& op, const Values&, Kernel&) {
  expect(op.output().elements() == 1, "the output must be one value");
  return constant_layer(op, {static_cast<std::uint8_t>(op.input(0).rank()), 0, 0, 0});
}

void choose_densify(const Operator& op, Kernel& kernel) {
  const Tensor input = op.input(0);
  require_modest_operands(op);
  require(input.is_constant() && input.is_sparse() && input.raw().sparse_level_count != 0,
          "the input must be a sparse constant in TFLite's format");
  expect_shape(op.output(), extents_of(input));
  kernel.name = input.size() == 0 ? "tkp_copy" : "tkp_constant";
}

LayerPointer prepare_densify(const Operator& op, const Values&) {
  return unless_empty(op, constant_layer(op, dense_bytes(op.input(0))));
}

/// The parts lack the axis if they are `stacked`. The kernel divides its work into `rows` rows.
auto parts_layer(const Operator& op, NamedKernel<tkp_parts_params> function, const Tensor& whole,
                 const std::vector<Tensor>& parts, std::size_t axis, bool stacked,
                 std::int64_t rows) {
  const Extents shape = extents_of(whole);
  const std::int64_t slice = elements_of(shape, axis + 1) * bytes_per_element(whole);
  Extents runs;
  std::int64_t total = 0;
  for (const Tensor& part : parts) {
    const std::int64_t extent = stacked ? 1 : part.dim(static_cast<int>(axis));
    Extents expected = shape;
    expected[axis] = extent;
    if (stacked) expected.erase(expected.begin() + static_cast<std::ptrdiff_t>(axis));
    expect_shape(part, expected);
    runs.push_back(extent * slice);
    total += extent;
  }
  expect(total == shape[axis], "the parts do not add up to the whole");
  auto layer = TKP_LAYER(op, "tkp_move.c", tkp_parts_params, function);
  TKP_SET(layer, rows, rows);
  TKP_SET(layer, repeats, elements_of(shape, 0, axis) / rows);
  TKP_SET(layer, group_bytes, total * slice);
  TKP_SET(layer, part_count, std::ssize(parts));
  TKP_SET(layer, runs, narrowed(runs));
  return layer;
}

/// The result is empty if every part is quantised as the whole is.
std::vector<std::uint8_t> recoding_tables(const std::vector<Tensor>& parts, const Tensor& whole) {
  const auto agrees = [&](const Tensor& part) {
    return part.scale() == whole.scale() && part.zero_point() == whole.zero_point();
  };
  if (!kQuantised.has(whole.type()) || std::ranges::all_of(parts, agrees)) return {};
  require(whole.type() != TK_INT16, "int16 inputs must be quantised as the output is");
  require_one_scale(whole);
  const auto [least, most] = limits_of(whole.type());
  std::vector<std::uint8_t> tables(256 * parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    require_one_scale(parts[i]);
    const float scale = parts[i].scale() * (1 / whole.scale());
    require(scale < 1e30F, "the inputs' scales are too far from the output's");
    const float bias = static_cast<float>(-parts[i].zero_point()) * scale;
    for (std::int32_t q = least; q <= most; ++q) {
      const float recoded =
          std::round(static_cast<float>(q) * scale + bias) + static_cast<float>(whole.zero_point());
      tables[256 * i + static_cast<std::uint8_t>(q)] = static_cast<std::uint8_t>(
          static_cast<std::int32_t>(std::clamp<double>(recoded, least, most)));
    }
  }
  return tables;
}

LayerPointer build_join(const Operator& op, const Values&, Kernel& kernel) {
  require(!op.options().flag("fused_activation_function"), "it has a fused activation");
  const Tensor whole = op.output();
  const bool stacked = op.name() == "PACK";
  const std::size_t axis = axis_index(op.options().integer("axis"), whole.rank());
  std::vector<Tensor> parts;
  parts.reserve(op.input_count());
  for (std::size_t i = 0; i < op.input_count(); ++i) parts.push_back(op.input(i));
  const bool by_rows = !stacked && axis >= 2 && has_rows(whole);
  if (by_rows) kernel.rows = TK_ROWS_RING;
  auto layer = parts_layer(op, TKP_KERNEL(tkp_join), whole, parts, axis, stacked,
                           by_rows ? whole.dim(1) : 1);
  TKP_SET(layer, tables, recoding_tables(parts, whole));
  return layer;
}

std::int64_t scalar_of(const Tensor& tensor) {
  expect(tensor.elements() == 1, "a parameter must be one number");
  return tensor.integers()[0];
}

LayerPointer build_split(const Operator& op, const Values&, Kernel&) {
  const bool even = op.name() == "SPLIT";
  const bool stacked = op.name() == "UNPACK";
  const Tensor whole = op.input(even ? 1 : 0);
  const std::size_t axis = axis_index(
      stacked ? op.options().integer("axis") : scalar_of(op.input(even ? 0 : 2)), whole.rank());
  std::vector<Tensor> parts;
  parts.reserve(op.output_count());
  for (std::size_t i = 0; i < op.output_count(); ++i) parts.push_back(op.output(i));
  auto layer = parts_layer(op, TKP_KERNEL(tkp_split), whole, parts, axis, stacked, 1);
  if (even) {
    for (const Tensor& part : parts) expect_shape(part, extents_of(parts[0]));
    TKP_SET(layer, whole, 1);
    layer->unread_inputs = {0};
  } else if (!stacked) {
    expect(std::ranges::equal(op.input(1).integers(), parts,
                              [&](std::int64_t size, const Tensor& part) {
                                return size == -1 || size == part.shape()[axis];
                              }),
           "the outputs do not have the sizes that it lists");
    layer->unread_inputs = {1, 2};
  }
  return layer;
}

LayerPointer build_gather(const Operator& op, const Values&, Kernel&) {
  const std::size_t source = op.name() == "EMBEDDING_LOOKUP" ? 1 : 0;
  const Tensor indices = op.input(1 - source);
  const Extents in = extents_of(op.input(source));
  Extents lookups = extents_of(indices);
  const std::size_t axis = axis_index(op.options().integer("axis"), in.size());
  std::int64_t batch_axes = op.options().integer("batch_dims");
  if (batch_axes < 0) batch_axes += indices.rank();
  expect(batch_axes >= 0 && batch_axes <= indices.rank() && std::cmp_less_equal(batch_axes, axis) &&
             std::equal(lookups.begin(), lookups.begin() + batch_axes, in.begin()),
         "the input and the indices do not share the batch axes");
  std::int64_t depth = 1;
  if (op.name() == "GATHER_ND") {
    depth = indices.dim(-1);
    expect(depth <= std::ssize(in), "an index has more parts than the input has axes");
    lookups.pop_back();
  }
  const auto indexed = in.begin() + static_cast<std::ptrdiff_t>(axis);
  Extents shape(in.begin(), indexed);
  shape.insert(shape.end(), lookups.begin() + batch_axes, lookups.end());
  shape.insert(shape.end(), indexed + depth, in.end());
  expect_shape(op.output(), shape);
  require(op.input(source).scales().size() <= 1, "the input has more than one scale");

  const bool is_packed = op.output().type() == TK_INT4;
  require(!is_packed || elements_of(in, axis + depth) % 2 == 0,
          "it picks an odd number of int4 values at a time");
  const auto bytes_from = [&](std::size_t first) {
    return is_packed ? elements_of(in, first) / 2
                     : elements_of(in, first) * bytes_per_element(op.output());
  };
  auto layer = TKP_LAYER_OF(op, "tkp_move.c", tkp_gather_params, tkp_gather);
  TKP_SET(layer, source, static_cast<std::int64_t>(source));
  TKP_SET(layer, index_bytes, bytes_per_element(indices));
  TKP_SET(layer, batches, elements_of(in, 0, batch_axes));
  TKP_SET(layer, outer, elements_of(in, batch_axes, axis));
  TKP_SET(layer, count, elements_of(lookups, batch_axes));
  TKP_SET(layer, depth, depth);
  TKP_SET(layer, extents, narrowed({indexed, indexed + depth}));
  TKP_SET(layer, table_bytes, bytes_from(axis));
  TKP_SET(layer, run, bytes_from(axis + depth));
  return layer;
}

LayerPointer build_embedding(const Operator& op, const Values& values, Kernel& kernel) {
  const tk_type stored = op.input(1).type();
  require_type(op.output(), {stored, TK_FLOAT32}, "the output");
  return op.output().type() == stored ? build_gather(op, values, kernel)
                                      : build_hybrid_embedding(op);
}

LayerPointer build_common_shape(const Operator& op, const Values&, Kernel&) {
  const Extents ranks{op.input(0).elements(), op.input(1).elements()};
  expect_shape(op.output(), {std::ranges::max(ranks)});
  auto layer = TKP_LAYER_OF(op, "tkp_move.c", tkp_common_shape_params, tkp_common_shape);
  TKP_SET(layer, index_bytes, bytes_per_element(op.output()));
  TKP_SET(layer, ranks, ranks);
  return layer;
}

LayerPointer build_one_hot(const Operator& op, const Values&, Kernel&) {
  Extents shape = extents_of(op.input(0));
  const std::size_t axis = axis_index(op.options().integer("axis"), shape.size() + 1);
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), scalar_of(op.input(1)));
  expect_shape(op.output(), shape);
  expect(op.input(2).elements() == 1 && op.input(3).elements() == 1,
         "the on and off values must be one element each");
  auto layer = TKP_LAYER_OF(op, "tkp_move.c", tkp_one_hot_params, tkp_one_hot);
  TKP_SET(layer, index_bytes, bytes_per_element(op.input(0)));
  TKP_SET(layer, element_bytes, bytes_per_element(op.output()));
  TKP_SET(layer, outer, elements_of(shape, 0, axis));
  TKP_SET(layer, depth, shape[axis]);
  TKP_SET(layer, inner, elements_of(shape, axis + 1));
  layer->unread_inputs = {1};
  return layer;
}

constexpr Record kMovementRecords[] = {
    built<build_phases>("BATCH_TO_SPACE_ND", "TII>T", kAll),
    built<build_common_shape>("BROADCAST_ARGS", "TT>T", {TK_INT32, TK_INT64}),
    built<build_broadcast>("BROADCAST_TO", "Tx>T", kAll),
    built<build_join>("CONCATENATION", "T*>T", kAll, join),
    {"DENSIFY", "T>T", kAll, none, choose_densify, prepare_densify},
    built<build_depth_to_space>("DEPTH_TO_SPACE", "T>T", kAll),
    built<build_update_slice>("DYNAMIC_UPDATE_SLICE", "TTx>T", kAll),
    built<build_embedding>("EMBEDDING_LOOKUP", "iT>.", kAll | Types{TK_INT4}),
    built<build_view>("EXPAND_DIMS", "T.>T", kAll, view),
    built<build_broadcast>("FILL", "xT>T", kAll),
    built<build_gather>("GATHER", "Tx>T", kAll | Types{TK_INT4}),
    built<build_gather>("GATHER_ND", "Tx>T", kAll),
    built<build_pad>("MIRROR_PAD", "TX>T", kAll),
    built<build_one_hot>("ONE_HOT", "xITT>T", kAll),
    built<build_join>("PACK", "T*>T", kAll, join),
    built<build_pad>("PAD", "TXt>T", kAll, pad),
    built<build_pad>("PADV2", "TXt>T", kAll, pad),
    built<build_rank>("RANK", "T>i", kAll),
    built<build_view>("RESHAPE", "T.>T", kAll, view),
    built<build_resize>("RESIZE_BILINEAR", "TI>T", kFeatures),
    built<build_resize>("RESIZE_NEAREST_NEIGHBOR", "TI>T", kFeatures),
    built<build_reverse>("REVERSE_V2", "TI>T", kAll),
    built<build_shape>("SHAPE", "T>x", kAll),
    built<build_slice>("SLICE", "TxX>T", kAll),
    built<build_phases>("SPACE_TO_BATCH_ND", "TII>T", kAll),
    built<build_space_to_depth>("SPACE_TO_DEPTH", "T>T", kAll),
    built<build_split>("SPLIT", "IT>T*", kAll, split),
    built<build_split>("SPLIT_V", "TXI>T*", kAll, split),
    built<build_view>("SQUEEZE", "T>T", kAll, view),
    built<build_strided_slice>("STRIDED_SLICE", "TIII>T", kAll),
    built<build_tile>("TILE", "TX>T", kAll),
    built<build_transpose>("TRANSPOSE", "TI>T", kAll),
    built<build_split>("UNPACK", "T>T*", kAll, split),
    built<build_zeros>("ZEROS_LIKE", "T>T", kAll),
};

}  // namespace

std::span<const Record> movement_records() { return kMovementRecords; }

}  // namespace toolkit::plugins::portable
