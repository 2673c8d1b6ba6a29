// Older Keras collects the output of every step, even where the layer returns only the last.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/edit/permutation.hpp"
#include "core/sequences/indices.hpp"
#include "core/sequences/loop_passes.hpp"

namespace toolkit {
namespace {

/// A tensor that holds the sequence, with the items along `axis`.
struct HeldSequence {
  TensorId tensor;
  std::size_t axis;
};

/// Returns the axis along which the body writes one item a turn, and the last in its last turn.
std::optional<std::size_t> written_axis(const LoopEditor& loop, const Operator& update) {
  const Shape& whole = loop.body.tensor(update.inputs[0]).shape;
  const Shape& item = loop.body.tensor(update.inputs[1]).shape;
  const std::vector<SliceIndex> corner = slice_indices(loop.body, update.inputs[2]);
  if (item.size() != whole.size() || corner.size() != whole.size()) return {};
  const std::size_t axis = std::ranges::mismatch(item, whole).in1 - item.begin();
  if (axis == item.size()) return {};
  Shape one = whole;
  one[axis] = 1;
  const std::optional<std::int64_t> last = loop.count.last_of(corner[axis].base);
  if (item != one || !last || *last + corner[axis].offset != whole[axis] - 1) return {};
  return axis;
}

/// Returns where the items lie in the output of an operator that treats each alone.
std::optional<std::size_t> axis_after(const Editor& editor, const Operator& op, std::size_t axis) {
  const Tensor& from = editor.tensor(op.inputs[0]);
  const Tensor& to = editor.tensor(op.outputs[0]);
  if (to.is_variable || to.quantization.scales.size() > 1) return {};
  if (op.code == OpCode::QUANTIZE || op.code == OpCode::DEQUANTIZE) return axis;
  if (op.code == OpCode::TRANSPOSE) {
    const std::optional<Permutation> axes = permutation_of(editor.subgraph(), op);
    return axes ? std::optional<std::size_t>(inverse(*axes)[axis]) : std::nullopt;
  }
  if (op.code != OpCode::RESHAPE) return {};
  std::int64_t outer = 1;
  for (std::size_t i = 0; i < axis; ++i) outer *= from.shape[i];
  std::int64_t before = 1;
  for (std::size_t i = 0; i < to.shape.size(); before *= to.shape[i++]) {
    if (before == outer && to.shape[i] == from.shape[axis]) return i;
  }
  return {};
}

/// Returns the indices with which a slice or a GATHER takes the only item of a sequence, if
/// it takes the last of this one.
std::optional<std::vector<std::int64_t>> indices_of_only_item(const Editor& editor,
                                                              const Operator& op,
                                                              const HeldSequence& held) {
  if (op.inputs.size() < 2 || op.inputs[1] == kNoTensor) return {};
  const Tensor& operand = editor.tensor(op.inputs[1]);
  if (operand.type != ElementType::int32) return {};
  const std::int64_t last = editor.tensor(held.tensor).shape[held.axis] - 1;
  const auto option = [&](const char* name) { return op.options.integer(name); };
  if (op.code == OpCode::GATHER) {
    const bool takes_last = std::cmp_equal(option("axis"), held.axis) &&
                            option("batch_dims") == 0 && operand.elements() == 1 &&
                            operand.integers() == std::vector{last};
    return takes_last ? std::optional(std::vector<std::int64_t>{0}) : std::nullopt;
  }
  if (op.code == OpCode::SLICE) {
    auto firsts = operand.integers();
    const bool takes_last =
        firsts && held.axis < firsts->size() && std::exchange((*firsts)[held.axis], 0) == last;
    return takes_last ? firsts : std::nullopt;
  }
  const auto marks_axis = [&](const char* mask) { return (option(mask) >> held.axis & 1) != 0; };
  if (op.code != OpCode::STRIDED_SLICE || option("ellipsis_mask") != 0 ||
      option("new_axis_mask") != 0 || !marks_axis("shrink_axis_mask") || marks_axis("begin_mask")) {
    return {};
  }
  auto begins = operand.integers();
  if (!begins || held.axis >= begins->size()) return {};
  const std::int64_t begin = std::exchange((*begins)[held.axis], -1);
  return begin == -1 || begin == last ? begins : std::nullopt;
}

/// The way from a loop's result to the operator that takes its last item.
class LastItemPath {
 public:
  LastItemPath(Editor& caller, HeldSequence result) : caller_(caller), holders_{result} {}

  bool find() {
    if (!caller_.is_used(holders_[0].tensor)) return true;
    for (;;) {
      const HeldSequence held = holders_.back();
      taker_ = caller_.only_reader(held.tensor);
      if (taker_ == kNoOperator) return false;
      const Operator& op = caller_.op(taker_);
      if (op.inputs[0] != held.tensor || op.outputs.size() != 1 ||
          std::ranges::count(op.inputs, held.tensor) != 1) {
        return false;
      }
      indices_ = indices_of_only_item(caller_, op, held);
      if (indices_) return true;
      const std::optional<std::size_t> axis = axis_after(caller_, op, held.axis);
      if (!axis) return false;
      holders_.push_back({op.outputs[0], *axis});
    }
  }

  void shorten() {
    for (const auto [tensor, axis] : holders_) {
      caller_.tensor(tensor).shape[axis] = 1;
      caller_.tensor(tensor).shape_signature.clear();
      const OperatorId view = caller_.producer(tensor, OpCode::RESHAPE);
      if (view == kNoOperator) continue;
      caller_.replace(view, caller_.make_reshape(caller_.op(view).inputs[0], tensor));
    }
    if (!indices_) return;
    Operator taker = caller_.op(taker_);
    const Tensor old = caller_.tensor(taker.inputs[1]);
    taker.inputs[1] = caller_.add_integers(old.name + "/last", *indices_);
    caller_.tensor(taker.inputs[1]).shape = old.shape;
    caller_.replace(taker_, std::move(taker));
  }

 private:
  Editor& caller_;
  std::vector<HeldSequence> holders_;
  OperatorId taker_ = kNoOperator;
  std::optional<std::vector<std::int64_t>> indices_;
};

}  // namespace

bool keep_last_item(LoopEditor& loop, std::size_t slot) {
  Editor& body = loop.body;
  const LoopValue value = loop.value(slot);
  const OperatorId id = body.producer(value.after, OpCode::DYNAMIC_UPDATE_SLICE);
  if (id == kNoOperator || body.only_reader(value.before) != id ||
      !body.readers(value.after).empty() || loop.test.is_used(value.tested)) {
    return false;
  }
  const Operator update = body.op(id);
  if (update.inputs.size() != 3 || update.inputs[0] != value.before ||
      update.inputs[1] == kNoTensor) {
    return false;
  }
  const std::optional<std::size_t> axis = written_axis(loop, update);
  if (!axis) return false;
  LastItemPath path(loop.caller, {value.result, *axis});
  if (!path.find()) return false;

  path.shorten();
  for (Tensor* tensor :
       {&body.tensor(value.before), &body.tensor(value.after), &loop.test.tensor(value.tested)}) {
    tensor->shape[*axis] = 1;
    tensor->shape_signature.clear();
  }
  body.replace(id, body.make_reshape(update.inputs[1], value.after));
  // The loop has at least one turn, so nothing reads what it starts from.
  Tensor unread =
      encoded_like(body.tensor(value.before), "/unread", body.tensor(value.after).shape);
  unread.data = Bytes(std::vector<std::uint8_t>(unread.size()));
  loop.set_initial(slot, loop.caller.add_tensor(std::move(unread)));
  return true;
}

}  // namespace toolkit
