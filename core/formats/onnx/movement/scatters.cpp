// These write updates into a copy of their data.
#include <algorithm>

#include "core/formats/onnx/movement/indices.hpp"
#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {
namespace {

/// It joins an update with what is there. Without one, the update takes its place.
using Reduction = std::optional<OpCode>;

Reduction reduction_of(Node& node) {
  const std::string_view name = node.choice("reduction", {"none", "add", "mul", "max", "min"});
  if (name == "add") return OpCode::ADD;
  if (name == "mul") return OpCode::MUL;
  if (name == "max") return OpCode::MAXIMUM;
  if (name == "min") return OpCode::MINIMUM;
  return {};
}

/// Row i of `updates` replaces row `targets[i]` of `rows`. The last of several counts.
Value replace_rows(Builder& builder, const Value& rows, const Extents& targets,
                   const Value& updates) {
  const std::int64_t count = rows.shape[0];
  const auto is_gap = [](std::int64_t a, std::int64_t b) { return b != a + 1; };
  if (std::ranges::adjacent_find(targets, is_gap) == targets.end()) {
    const std::int64_t end = targets.back() + 1;
    return concatenate(builder,
                       {slice(builder, rows, 0, {0, targets.front()}), updates,
                        slice(builder, rows, 0, {end, count - end})},
                       0);
  }
  builder.reserve({count}, sizeof(std::int64_t));
  Extents sources = identity_permutation(count);
  for (std::int64_t i = 0; i < std::ssize(targets); ++i) sources[targets[i]] = count + i;
  return gather(builder, concatenate(builder, {rows, updates}, 0), 0, sources);
}

/// A row may have several updates, so each round applies the next one of every row.
Value reduce_rows(Builder& builder, Value rows, const Extents& targets, const Value& updates,
                  OpCode code) {
  std::map<std::int64_t, Extents> waiting;  // Each row has its updates, the last one first.
  for (std::int64_t i = std::ssize(targets); i-- > 0;) waiting[targets[i]].push_back(i);
  while (!waiting.empty()) {
    Extents touched;
    Extents chosen;
    for (auto& [row, list] : waiting) {
      touched.push_back(row);
      chosen.push_back(list.back());
      list.pop_back();
    }
    std::erase_if(waiting, [](const auto& entry) { return entry.second.empty(); });
    const Value before = gather(builder, rows, 0, touched);
    rows = replace_rows(builder, rows, touched,
                        arithmetic(builder, code, before, gather(builder, updates, 0, chosen)));
  }
  return rows;
}

/// SCATTER_ND adds its updates to zeros. ONNX lets no index repeat where there is no reduction.
Value scatter_computed(Builder& builder, const Value& data, const Value& tuples,
                       const Value& updates, Reduction reduction) {
  using enum ElementType;
  if (reduction && reduction != OpCode::ADD)
    throw Refusal("a reduction other than add needs constant indices");
  require_type(data, {float32, int8, uint8, int16, int32, int64, boolean});
  const auto spread = [&](const Value& values, const Extents& shape) {
    return builder.add(OpCode::SCATTER_ND,
                       {cast(builder, tuples, int32), values, int32_list(shape)}, {},
                       values.encoding());
  };
  const Value written = spread(updates, data.shape);
  if (reduction) return arithmetic(builder, OpCode::ADD, data, written);
  Extents mask_shape = data.shape;
  mask_shape.back() = 1;
  const Value mask = spread(expand(builder, scalar(boolean, 1), {tuples.shape[0], 1}), mask_shape);
  return select(builder, mask, written, data);
}

/// Does what ScatterND does.
Value scatter(Builder& builder, const Value& data, const Value& indices, const Value& updates,
              Reduction reduction) {
  check_same_type({data, updates});
  if (data.quantization != updates.quantization)
    throw Refusal("its data and its updates have different scales");
  const std::int64_t depth = indices.shape.empty() ? 0 : indices.shape.back();
  if (depth < 1 || depth > std::ssize(data.shape))
    throw InputError("its indices ", type_and_shape(indices), " do not suit ",
                     type_and_shape(data));
  Extents expected(indices.shape.begin(), indices.shape.end() - 1);
  expected.insert(expected.end(), data.shape.begin() + depth, data.shape.end());
  if (updates.shape != expected) {
    throw InputError("its updates are ", type_and_shape(updates), ", but its indices ask for [",
                     join(expected, ","), "]");
  }
  if (updates.elements() == 0) return data;

  Extents extents(data.shape.begin(), data.shape.begin() + depth);
  const std::int64_t count = indices.elements() / depth;
  const std::int64_t run = updates.elements() / count;
  const Value tuples = from_the_start(builder, builder.reshape(indices, {count, depth}), extents);
  const Value new_rows = builder.reshape(updates, {count, run});
  if (tuples.is_computed()) {
    extents.push_back(run);
    return builder.reshape(
        scatter_computed(builder, builder.reshape(data, extents), tuples, new_rows, reduction),
        data.shape);
  }
  const Extents targets = flat_positions(builder, tuples, extents);
  const Value rows = builder.reshape(data, {product_of(extents), run});
  return builder.reshape(reduction ? reduce_rows(builder, rows, targets, new_rows, *reduction)
                                   : replace_rows(builder, rows, targets, new_rows),
                         data.shape);
}

/// Pairs each of the `places`, [rows, count], with the number that `rows` has for its row.
Value pairs_of(Builder& builder, const Value& rows, const Value& places) {
  const Extents shape{places.shape[0], places.shape[1], 1};
  const Value first = expand(builder, builder.reshape(rows, {shape[0], 1, 1}), shape);
  return concatenate(builder, {first, builder.reshape(places, shape)}, 2);
}

}  // namespace

Values scatter_tuples(Node& node) {
  const Reduction reduction = reduction_of(node);
  const Values operands{node.input(0), node.input(1), node.input(2)};
  return {scatter(node.builder(), operands[0], operands[1], operands[2], reduction)};
}

Values scatter_elements(Node& node) {
  const std::int64_t asked = node.integer("axis", 0);
  const Reduction reduction = reduction_of(node);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const Value updates = node.input(2);
  require_type(indices, {ElementType::int32, ElementType::int64});
  if (indices.shape != updates.shape)
    throw InputError("its indices and its updates must have one shape");
  const std::size_t axis = axis_among(asked, x.rank());
  Extents others = x.shape;
  others[axis] = 1;
  const Value rows = part_covered(builder, counting(builder, indices.type, others), indices, axis);
  const Value pairs = pairs_of(builder, rows, as_rows(builder, indices, axis));
  const Value data = as_rows(builder, x, axis);
  const Value result = scatter(builder, data, pairs, as_rows(builder, updates, axis), reduction);
  return {from_rows(builder, result, x.shape, axis)};
}

Values scatter_into_cache(Node& node) {
  using enum ElementType;
  const std::int64_t asked = node.integer("axis", -2);
  const bool is_circular = node.choice("mode", {"linear", "circular"}) == "circular";
  Builder& builder = node.builder();
  const Value cache = node.input(0);
  const Value update = node.input(1);
  const std::size_t axis = axis_among(asked, cache.rank());
  if (axis == 0 || update.rank() != cache.rank() || update.shape[axis] > cache.shape[axis])
    throw InputError("its update ", type_and_shape(update), " does not suit the cache");
  const std::int64_t batches = cache.shape[0];
  const Value starts =
      node.has_input(2) ? node.input(2) : expand(builder, scalar(int64, 0), {batches});
  Value places =
      arithmetic(builder, OpCode::ADD, cast(builder, builder.reshape(starts, {batches, 1}), int32),
                 counting(builder, int32, {update.shape[axis]}));
  if (is_circular) {
    const Values operands{places, integer_constant(int32, {}, {cache.shape[axis]})};
    places = places.is_constant() ? fold(builder, operands, {.on_integers = std::modulus()})
                                  : elementwise(builder, OpCode::FLOOR_MOD, operands);
  }
  const Permutation order = moving_axis(cache.rank(), axis, 1);
  const Value pairs = pairs_of(builder, counting(builder, int32, {batches}), places);
  const Value data = builder.transpose(cache, order);
  const Value result = scatter(builder, data, pairs, builder.transpose(update, order), {});
  return {builder.transpose(result, inverse(order))};
}

}  // namespace toolkit::onnx::movement
