// PyTorch's lists become sequences. Each is a list of values here, and no tensor.
#include "core/formats/onnx/movement/indices.hpp"
#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {
namespace {

Value::Items items_of(Node& node) {
  const Value sequence = node.tensor_or_sequence(0);
  if (!sequence.is_sequence()) throw InputError("input 0 must be a sequence, but is a tensor");
  node.builder().reserve({std::ssize(*sequence.items)}, sizeof(Value::Items::value_type));
  return *sequence.items;
}

Values sequence_of(Value::Items items) {
  return {Value{.items = std::make_shared<Value::Items>(std::move(items))}};
}

/// Returns the position that an input gives in a sequence of `count`, which is below `end`.
std::int64_t position_in(Node& node, std::size_t input, std::int64_t count, std::int64_t end) {
  const Extents given = node.has_input(input) ? node.integer_input(input) : Extents{end - 1};
  if (given.size() != 1 || given[0] < -count || given[0] >= end)
    throw InputError("its position is outside a sequence of ", counted(count, "tensor"));
  return given[0] < 0 ? given[0] + count : given[0];
}

}  // namespace

Values sequence_empty(Node& node) {
  node.ignore("dtype");
  return sequence_of({});
}

Values sequence_construct(Node& node) {
  Value::Items items;
  for (const Value& input : node.inputs()) items.push_back(std::make_shared<Value>(input));
  return sequence_of(std::move(items));
}

Values sequence_length(Node& node) {
  return {integer_constant(ElementType::int64, {}, {std::ssize(items_of(node))})};
}

Values sequence_at(Node& node) {
  const Value::Items items = items_of(node);
  if (!node.has_input(1)) throw InputError("it has no position");
  return {*items[position_in(node, 1, std::ssize(items), std::ssize(items))]};
}

Values sequence_insert(Node& node) {
  Value::Items items = items_of(node);
  const std::int64_t position = position_in(node, 2, std::ssize(items), std::ssize(items) + 1);
  items.insert(items.begin() + position, std::make_shared<Value>(node.input(1)));
  return sequence_of(std::move(items));
}

Values sequence_erase(Node& node) {
  Value::Items items = items_of(node);
  items.erase(items.begin() + position_in(node, 1, std::ssize(items), std::ssize(items)));
  return sequence_of(std::move(items));
}

Values split_to_sequence(Node& node) {
  const std::int64_t asked = node.integer("axis", 0);
  const bool keeps_axis = node.flag("keepdims", true) || node.has_input(1);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  const std::size_t axis = axis_among(asked, x.rank());
  const std::int64_t extent = x.shape[axis];
  Extents sizes = node.has_input(1) ? node.integer_input(1) : Extents{1};
  if (!node.has_input(1) || node.input(1).rank() == 0) {
    const std::int64_t each = sizes[0];
    if (each < 1) throw InputError("its parts have the size ", each);
    builder.reserve({extent / each}, sizeof(Value));
    sizes.assign(extent / each, each);
    if (extent % each != 0) sizes.push_back(extent % each);
  }
  Value::Items items;
  std::int64_t first = 0;
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > extent - first) break;
    items.push_back(std::make_shared<Value>(keeps_axis ? slice(builder, x, axis, {first, size})
                                                       : taken_at(builder, x, axis, first)));
    first += size;
  }
  if (first != extent || items.size() != sizes.size())
    throw InputError("its sizes do not add up to ", extent);
  return sequence_of(std::move(items));
}

Values concat_from_sequence(Node& node) {
  const std::int64_t axis = node.integer("axis");
  const bool adds_axis = node.flag("new_axis");
  Values parts;
  for (const auto& item : items_of(node)) parts.push_back(*item);
  if (parts.empty()) throw InputError("its sequence is empty");
  if (adds_axis) return {stacked(node.builder(), parts, axis)};
  return {concatenate(node.builder(), parts, axis_among(axis, parts[0].rank()))};
}

}  // namespace toolkit::onnx::movement
