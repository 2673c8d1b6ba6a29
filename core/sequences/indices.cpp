#include "core/sequences/indices.hpp"

#include <algorithm>
#include <utility>

#include "core/base/limits.hpp"

namespace toolkit {
namespace {

using SliceIndices = std::vector<SliceIndex>;

constexpr int kDeepestIndexArithmetic = 6;

SliceIndices indices_within(const Editor& editor, TensorId id, int depth);

SliceIndices joined_indices(const Editor& editor, const Operator& join, int depth) {
  SliceIndices all;
  for (const TensorId input : join.inputs) {
    const SliceIndices part = indices_within(editor, input, depth);
    all.insert(all.end(), part.begin(), part.end());
    if (part.empty() || all.size() > limits::kRank) return {};
  }
  return all;
}

SliceIndices summed_index(const Editor& editor, const Operator& add, int depth) {
  const SliceIndices left = indices_within(editor, add.inputs[0], depth);
  const SliceIndices right = indices_within(editor, add.inputs[1], depth);
  if (left.size() != 1 || right.size() != 1) return {};
  if (left[0].base != kNoTensor && right[0].base != kNoTensor) return {};
  return {
      {std::max(left[0].base, right[0].base), left[0].offset + right[0].offset, add.outputs[0]}};
}

SliceIndices indices_within(const Editor& editor, TensorId id, int depth) {
  if (id == kNoTensor) return {};
  const Tensor& tensor = editor.tensor(id);
  if ((tensor.type != ElementType::int32 && tensor.type != ElementType::int64) ||
      tensor.shape.size() > 1 || tensor.elements() > limits::kRank || tensor.is_variable) {
    return {};
  }
  SliceIndices found;
  if (const auto values = tensor.integers()) {
    for (const std::int64_t value : *values) {
      if (!std::in_range<std::int32_t>(value)) return {};
      found.push_back({.offset = value});
    }
    return found;
  }
  if (const OperatorId writer = editor.producer(id); writer != kNoOperator && depth > 0) {
    const Operator& op = editor.op(writer);
    const bool is_plain = op.options.integer("fused_activation_function") == 0;
    if (op.kind().access == Access::view) {
      found = indices_within(editor, op.inputs[0], depth - 1);
    } else if (is_plain && op.kind().access == Access::join) {
      found = joined_indices(editor, op, depth - 1);
    } else if (is_plain && op.code == OpCode::ADD) {
      found = summed_index(editor, op, depth - 1);
    }
  }
  if (found.empty() && tensor.elements() == 1 && !tensor.is_dynamic()) return {{id, 0, id}};
  return found;
}

}  // namespace

std::vector<SliceIndex> slice_indices(const Editor& editor, TensorId vector) {
  return indices_within(editor, vector, kDeepestIndexArithmetic);
}

std::optional<IndexEnds> ends_of(const SliceIndex& index, const LoopCount& count) {
  if (index.base == kNoTensor) return IndexEnds{index.offset, index.offset};
  const std::optional<std::int64_t> last = count.last_of(index.base);
  if (!last) return {};
  return IndexEnds{count.counters.at(index.base).first + index.offset, *last + index.offset};
}

TensorId add_corner(Editor& editor, OperatorId next, TensorId index, std::size_t axis,
                    std::size_t rank) {
  const Tensor position = editor.tensor(index);
  Tensor zero = encoded_like(position, "/zero", position.shape);
  zero.data = Bytes(std::vector<std::uint8_t>(zero.size()));
  const TensorId corner =
      editor.add_tensor(encoded_like(position, "/corner", {static_cast<std::int32_t>(rank)}));
  Operator join{.code = position.shape.empty() ? OpCode::PACK : OpCode::CONCATENATION,
                .inputs = std::vector(rank, editor.add_tensor(std::move(zero))),
                .outputs = {corner}};
  join.inputs[axis] = index;
  join.options.set("axis", std::int64_t{0});
  if (join.code == OpCode::PACK) join.options.set("values_count", static_cast<std::int64_t>(rank));
  editor.insert_before(next, std::move(join));
  return corner;
}

Operator make_fill(Editor& editor, TensorId output, Bytes element) {
  const Tensor filled = editor.tensor(output);
  Tensor value = encoded_like(filled, "/value", {});
  value.data = std::move(element);
  return {.code = OpCode::FILL,
          .inputs = {editor.add_integers(filled.name + "/shape",
                                         {filled.shape.begin(), filled.shape.end()}),
                     editor.add_tensor(std::move(value))},
          .outputs = {output}};
}

Tensor encoded_like(const Tensor& like, const char* suffix, Shape shape) {
  return {.name = like.name + suffix,
          .type = like.type,
          .shape = std::move(shape),
          .quantization = like.quantization};
}

}  // namespace toolkit
