#include "plugins/portable/operators/builder.hpp"

#include <cmath>

#include "plugins/portable/kernels/tkp_move.h"

namespace toolkit::plugins::portable {
namespace {

constexpr int kMostAxes = 8;

template <class Range>
std::string shape_text(const Range& shape) {
  std::string text;
  for (const auto extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

void require_modest(const sdk::Tensor& tensor) {
  require(tensor.rank() <= kMostAxes, "an operand has more than 8 dimensions");
  // An empty tensor's other axes count too: strides are made of them.
  // A packed element counts as a byte, since kernels index those singly.
  std::uint64_t bytes = std::max<std::uint64_t>(element_bytes(tensor.type()), 1);
  for (const std::int32_t extent : tensor.shape())
    bytes = product({static_cast<std::int64_t>(bytes), std::max(extent, 1)});
  require(std::in_range<std::int32_t>(bytes), "an operand takes 2 GiB or more");
}

}  // namespace

void require_modest_operands(const sdk::Operator& op) {
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    if (!op.has_input(i)) continue;
    require_modest(op.input(i));
    require(!op.input(i).is_sparse() || op.name() == "DENSIFY", "an input is sparse");
  }
  for (std::size_t i = 0; i < op.output_count(); ++i) require_modest(op.output(i));
}

LayerPointer unless_empty(const sdk::Operator& op, LayerPointer layer) {
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    if (op.output(i).size() != 0) return layer;
  }
  return TKP_LAYER_OF(op, "tkp_move.c", tkp_copy_params, tkp_copy);
}

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

void expect_shape(const sdk::Tensor& tensor, const Extents& shape) {
  if (std::ranges::equal(tensor.shape(), shape)) return;
  throw std::invalid_argument("tensor '" + std::string(tensor.raw().name) + "' has the shape " +
                              shape_text(tensor.shape()) + ", but the other operands imply " +
                              shape_text(shape));
}

Extents extents_of(const sdk::Tensor& tensor) {
  return {tensor.shape().begin(), tensor.shape().end()};
}

std::int64_t bytes_per_element(const sdk::Tensor& tensor) {
  return static_cast<std::int64_t>(element_bytes(tensor.type()));
}

std::int64_t elements_of(const Extents& shape, std::size_t first, std::size_t end) {
  std::int64_t count = 1;
  for (std::size_t axis = first; axis < std::min(end, shape.size()); ++axis) count *= shape[axis];
  return count;
}

Extents strides_of(const Extents& shape, std::int64_t element_bytes) {
  Extents strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(elements_of(shape, axis + 1) * element_bytes);
  return strides;
}

std::size_t axis_index(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  expect(axis >= -count && axis < count, "an axis is out of range");
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Extents broadcast_extents(const sdk::Tensor& tensor, const Extents& shape) {
  Extents extents = extents_of(tensor);
  expect(extents.size() <= shape.size(), "an input has more dimensions than the output");
  extents.insert(extents.begin(), shape.size() - extents.size(), 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    expect(extents[axis] == 1 || extents[axis] == shape[axis],
           "an input does not broadcast to the output's shape");
  }
  return extents;
}

std::vector<std::int32_t> narrowed(const Extents& values) { return {values.begin(), values.end()}; }

}  // namespace toolkit::plugins::portable
