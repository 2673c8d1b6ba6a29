// A Conv1D network has time as the width of a single row, and tensors of rank 3 between its layers.
// Each operator becomes one on [1, T, 1, C], between views. No byte moves, and the views cancel.
#include <algorithm>
#include <utility>

#include "core/base/limits.hpp"
#include "core/edit/permutation.hpp"
#include "core/stages/stages.hpp"

namespace toolkit {
namespace {

using Values = std::vector<std::int64_t>;

/// A shorter sequence has too little to gain.
constexpr std::int32_t kFewestSteps = 8;

constexpr std::pair<const char*, const char*> kTwinOptions[] = {
    {"stride_h", "stride_w"},
    {"dilation_h_factor", "dilation_w_factor"},
    {"filter_height", "filter_width"},
    {"padding_top", "padding_left"},
    {"padding_bottom", "padding_right"}};

/// This input has entries for each axis. A new axis gets `fill`.
struct AxisTable {
  std::size_t input;
  std::int64_t fill;
};

std::vector<AxisTable> axis_tables(OpCode code) {
  if (code == OpCode::SLICE) return {{1, 0}, {2, 1}};
  if (code == OpCode::STRIDED_SLICE) return {{1, 0}, {2, 1}, {3, 1}};
  if (code == OpCode::TILE) return {{1, 1}};
  if (code == OpCode::MIRROR_PAD || kind_of(code).access == Access::pad) return {{1, 0}};
  return {};
}

bool reduces(OpCode code) {
  return code == OpCode::MEAN || code == OpCode::SUM || code == OpCode::REDUCE_MAX ||
         code == OpCode::REDUCE_MIN || code == OpCode::REDUCE_PROD;
}

std::size_t features_of(const Operator& op) {
  return op.code == OpCode::TRANSPOSE_CONV ? 2 : op.code == OpCode::SPLIT ? 1 : 0;
}

bool is_sequence(const Shape& shape) {
  return (shape.size() == 3 || (shape.size() == 4 && shape[1] == 1)) && shape[0] == 1 &&
         shape[shape.size() - 2] > 1 && shape[shape.size() - 2] <= limits::kTiledRows;
}

/// This turns one operator. Its operands' twins have the same bytes in the new shapes.
class Turn {
 public:
  Turn(Editor& editor, OperatorId id) : editor_(editor), op_(editor.op(id)) {}

  /// Returns the operator with the views before and after it, or nothing.
  std::vector<Operator> operators() {
    if (!is_pure(editor_.subgraph(), op_) || op_.outputs.empty() || !turn()) return {};
    before_.push_back(op_);
    before_.insert(before_.end(), after_.begin(), after_.end());
    return std::move(before_);
  }

 private:
  bool turn() {
    const Access access = op_.kind().access;
    const std::size_t features = features_of(op_);
    if (features >= op_.inputs.size() || op_.inputs[features] == kNoTensor) return false;
    const Shape shape =
        editor_.tensor(access == Access::elementwise ? op_.outputs[0] : op_.inputs[features]).shape;
    if (op_.code == OpCode::FULLY_CONNECTED) return turn_dense(shape);
    if (!is_sequence(shape)) return false;
    rank_ = shape.size();
    if (reduces(op_.code) || op_.code == OpCode::ARG_MAX || op_.code == OpCode::ARG_MIN)
      return turn_reduction(shape);

    std::size_t operands = 1;
    if (access == Access::elementwise || op_.code == OpCode::ADD_N) {
      operands = op_.inputs.size();
    } else if (op_.code == OpCode::CONCATENATION) {
      operands = op_.inputs.size();
      op_.options.set("axis", moved(op_.options.integer("axis")));
    } else if (access != Access::last_axis && !turn_window() && !turn_tables() && !turn_split()) {
      return false;
    }
    for (std::size_t i = features; i < features + operands; ++i) {
      if (op_.code == OpCode::SELECT || !turn_operand(op_.inputs[i], before_)) return false;
    }
    return std::ranges::all_of(op_.outputs, [&](TensorId& output) {
      return editor_.tensor(output).shape.size() == rank_ && turn_operand(output, after_);
    });
  }

  bool turn_window() {
    const bool resizes =
        op_.code == OpCode::RESIZE_BILINEAR || op_.code == OpCode::RESIZE_NEAREST_NEIGHBOR;
    const bool is_transposed = op_.code == OpCode::TRANSPOSE_CONV;
    if (op_.kind().access != Access::window && !resizes && !is_transposed) return false;
    for (Option& option : op_.options.entries) {
      for (const auto& [rows, columns] : kTwinOptions) {
        if (option.name != rows && option.name != columns) continue;
        option.name = option.name == rows ? columns : rows;
        break;
      }
    }
    const Shape& output = editor_.tensor(op_.outputs[0]).shape;
    if (output.size() != 4) return false;
    if (resizes) return set_table(1, {output[2], output[1]});
    if (is_transposed) set_table(0, {output[0], output[2], output[1], output[3]});
    if (op_.inputs.size() == 1) return true;
    Tensor filter = editor_.tensor(op_.inputs[1]);
    if (!filter.is_constant() || filter.sparsity || filter.encoded || filter.shape.size() != 4 ||
        filter.shape[1] != 1) {
      return false;
    }
    std::swap(filter.shape[1], filter.shape[2]);
    op_.inputs[1] = editor_.add_tensor(std::move(filter));
    return true;
  }

  bool turn_tables() {
    const std::vector<AxisTable> tables = axis_tables(op_.code);
    for (const char* mask : {"ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
      if (op_.options.integer(mask) != 0) return false;
    }
    for (const auto [input, fill] : tables) {
      const Tensor& table = editor_.tensor(op_.inputs[input]);
      const std::optional<Values> values = table.integers();
      if (!values || table.shape.empty() || std::cmp_not_equal(table.shape[0], rank_)) return false;
      const std::int64_t width = std::ssize(*values) / table.shape[0];
      Values turned(4 * width, fill);
      for (std::int64_t axis = 0; axis < table.shape[0]; ++axis)
        std::copy_n(values->begin() + axis * width, width, turned.begin() + moved(axis) * width);
      if (!set_table(input, turned, width == 2 ? Shape{4, 2} : Shape{4})) return false;
    }
    if (op_.code != OpCode::STRIDED_SLICE) return !tables.empty();
    for (const char* name : {"begin_mask", "end_mask"}) {
      std::int64_t mask = 0;
      for (std::int64_t axis = 0; std::cmp_less(axis, rank_); ++axis)
        mask |= (op_.options.integer(name) >> axis & 1) << moved(axis);
      op_.options.set(name, mask);
    }
    return true;
  }

  bool turn_split() {
    if (op_.code != OpCode::SPLIT && op_.code != OpCode::SPLIT_V) return false;
    const std::size_t input = op_.code == OpCode::SPLIT ? 0 : 2;
    const std::optional<Values> axis = editor_.tensor(op_.inputs[input]).integers();
    return axis && axis->size() == 1 && set_table(input, {moved(axis->front())});
  }

  bool turn_reduction(const Shape& input) {
    std::optional<Values> axes = editor_.tensor(op_.inputs[1]).integers();
    if (!axes) return false;
    Shape result{1, input[rank_ - 2], 1, input.back()};
    for (std::int64_t& axis : *axes) result[axis = moved(axis)] = 1;
    if (reduces(op_.code)) {
      op_.options.set("keep_dims", 1);
      if (result[1] == 1 && std::ranges::count(*axes, 2) == 0) axes->push_back(2);
    } else {
      result.erase(result.begin() + axes->front());
    }
    return set_table(1, *axes) && turn_operand(op_.inputs[0], before_) &&
           view_as(op_.outputs[0], result, after_);
  }

  /// A dense layer either takes a whole sequence as one vector, or each step as one.
  bool turn_dense(const Shape& input) {
    const Shape weights = editor_.tensor(op_.inputs[1]).shape;
    const std::uint64_t elements = editor_.tensor(op_.inputs[0]).elements();
    if (weights.size() != 2 || weights[1] == 0 || elements == 0) return false;
    const std::uint64_t steps = elements / weights[1];
    if (steps == 1) {
      Shape sequence = input;
      if (const OperatorId view = editor_.producer(op_.inputs[0]);
          view != kNoOperator && is_plain_view(editor_.subgraph(), editor_.op(view))) {
        sequence = editor_.tensor(editor_.op(view).inputs[0]).shape;
      }
      return is_sequence(sequence) && op_.options.integer("keep_num_dims") == 0 &&
             view_as(op_.inputs[0], {1, sequence[sequence.size() - 2], 1, sequence.back()},
                     before_);
    }
    if (steps < kFewestSteps || steps > limits::kTiledRows ||
        (input.size() > 2 && !is_sequence(input))) {
      return false;
    }
    op_.options.set("keep_num_dims", 1);
    const auto rows = static_cast<std::int32_t>(steps);
    return view_as(op_.inputs[0], {1, rows, 1, weights[1]}, before_) &&
           view_as(op_.outputs[0], {1, rows, 1, weights[0]}, after_);
  }

  /// Returns where an axis of the sequence goes.
  std::int64_t moved(std::int64_t axis) const {
    const auto rank = static_cast<std::int64_t>(rank_);
    if (axis < 0) axis += rank;
    return axis == 0 ? 0 : axis == rank - 1 ? 3 : axis == rank - 2 ? 1 : 2;
  }

  bool set_table(std::size_t input, const Values& values, Shape shape = {}) {
    if (!std::ranges::all_of(values, [](auto one) { return std::in_range<std::int32_t>(one); }))
      return false;
    const std::string name = editor_.tensor(op_.inputs[input]).name + "/by_time";
    op_.inputs[input] = editor_.add_integers(name, values, std::move(shape));
    return true;
  }

  /// A vector of channels broadcasts as before.
  bool turn_operand(TensorId& operand, std::vector<Operator>& views) {
    const Shape& shape = editor_.tensor(operand).shape;
    if (shape.size() < 2) return true;
    const auto is_one = [](std::int32_t extent) { return extent == 1; };
    return std::all_of(shape.begin(), shape.end() - 2, is_one) &&
           view_as(operand, {1, shape[shape.size() - 2], 1, shape.back()}, views);
  }

  /// It replaces the operand with its twin, and adds the view between them.
  bool view_as(TensorId& operand, Shape shape, std::vector<Operator>& views) {
    Tensor twin = editor_.tensor(operand);
    const std::uint64_t size = twin.size();
    if (twin.shape == shape) return true;
    twin.shape = std::move(shape);
    twin.shape_signature.clear();
    twin.name += "/by_time";
    if (!can_permute(twin) || twin.quantization.scales.size() > 1 || twin.size() != size ||
        size == 0) {
      return false;
    }
    const TensorId original = std::exchange(operand, editor_.add_tensor(std::move(twin)));
    if (editor_.tensor(original).is_constant()) return true;
    views.push_back(&views == &before_ ? editor_.make_reshape(original, operand)
                                       : editor_.make_reshape(operand, original));
    return true;
  }

  Editor& editor_;
  Operator op_;
  std::size_t rank_ = 0;
  std::vector<Operator> before_;
  std::vector<Operator> after_;
};

}  // namespace

bool has_sequences(const Subgraph& subgraph) {
  bool has_columns = false;
  bool has_rank_three = false;
  for (const Operator& op : subgraph.operators) {
    if (op.outputs.empty()) continue;
    const Shape& shape = subgraph.tensors[op.outputs[0]].shape;
    const bool is_long = is_sequence(shape) && shape[shape.size() - 2] >= kFewestSteps;
    if (op.kind().access == Access::window) {
      if (is_long) return true;
      has_columns = has_columns || (shape.size() == 4 && shape[1] >= kFewestSteps && shape[2] == 1);
    }
    has_rank_three = has_rank_three || (is_long && op.kind().access != Access::view);
  }
  return has_columns && has_rank_three;
}

std::size_t make_time_the_rows(Editor& editor, const RewriteSettings& settings) {
  std::size_t count = 0;
  for (const OperatorId id : editor.operators()) {
    std::vector<Operator> made = Turn(editor, id).operators();
    const auto can_run = [&](const Operator& op) {
      return op.code == OpCode::RESHAPE ? has_runner(editor, settings, op)
                                        : keeps_runner(editor, settings, editor.op(id), op);
    };
    if (made.empty() || !std::ranges::all_of(made, can_run)) continue;
    replace_with_all(editor, id, std::move(made));
    ++count;
  }
  return count;
}

}  // namespace toolkit
