#include "plugins/portable/rows/row_operator.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "toolkit/support/features.hpp"
#include "toolkit/support/types.hpp"

namespace toolkit::plugins::portable {
namespace {

/// Input 1 of these lists the axes that they work along.
constexpr std::string_view kWithAxes[] = {"ARG_MAX",    "ARG_MIN",     "CUMSUM",     "MEAN",
                                          "REDUCE_ALL", "REDUCE_ANY",  "REDUCE_MAX", "REDUCE_MIN",
                                          "REVERSE_V2", "REDUCE_PROD", "SUM"};

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

std::int64_t from_front(std::int64_t axis, const sdk::Tensor& tensor) {
  return axis < 0 ? axis + tensor.rank() : axis;
}

std::int64_t bytes_of_row(const sdk::Tensor& tensor) {
  return static_cast<std::int64_t>(tensor.size()) / tensor.dim(1);
}

/// Packed values may share a byte between rows, and one row cannot have a scale for each.
bool has_separate_rows(const sdk::Tensor& tensor) {
  return element_bytes(tensor.type()) != 0 &&
         (tensor.scales().size() <= 1 || from_front(tensor.raw().quantized_axis, tensor) != 1);
}

std::vector<std::int32_t> with_rows(const sdk::Tensor& tensor, std::int64_t rows) {
  std::vector<std::int32_t> shape(tensor.shape().begin(), tensor.shape().end());
  shape[1] = static_cast<std::int32_t>(rows);
  return shape;
}

}  // namespace

std::unique_ptr<RowOperator> RowOperator::of(const sdk::Operator& op, bool is_elementwise) {
  if (op.output_count() != 1 || !op.has_input(0) || !has_general_rows(op.output()) ||
      op.output().dim(1) == 1 || !has_separate_rows(op.input(0))) {
    return {};
  }
  auto row = std::make_unique<RowOperator>(op);
  if (!(is_elementwise ? row->broadcast() : row->narrow())) return {};
  row->walk_.inputs.resize(row->inputs_.size());
  row->op_.inputs = row->inputs_.data();
  row->op_.input_count = static_cast<std::uint32_t>(row->inputs_.size());
  return row;
}

RowOperator::RowOperator(const sdk::Operator& whole)
    : whole_(whole),
      op_(whole.raw()),
      inputs_(op_.inputs, op_.inputs + op_.input_count),
      walk_{.whole_inputs = whole.input_count(),
            .rows = whole.output().dim(1),
            .output_row_bytes = bytes_of_row(whole.output())} {
  walk_.inputs.resize(inputs_.size());
  output_ = reshaped(whole.output(), with_rows(whole.output(), 1));
  op_.outputs = &output_;
}

bool RowOperator::narrow() {
  const std::string_view name = whole_.name();
  if (!has_general_rows(whole_.input(0))) return false;
  if (name == "CONCATENATION" || name == "PACK") {
    const std::int64_t axis = from_front(whole_.options().integer("axis"), whole_.output());
    if (name == "CONCATENATION" && axis == 1) return stack();
    return axis >= 2 && take_same_rows(inputs_.size());
  }
  if (name == "SLICE" || name == "STRIDED_SLICE") return slice();
  if (name == "GATHER" && from_front(whole_.options().integer("axis"), whole_.input(0)) == 1)
    return gather();
  if (name == "MIRROR_PAD") return mirror();
  if (name == "DEPTH_TO_SPACE") return spread_depth();
  if (is_one_of(name, {"RESHAPE", "SQUEEZE", "EXPAND_DIMS", "SPACE_TO_DEPTH"})) return regroup();
  return works_along_inner_axes() && take_same_rows(1);
}

bool RowOperator::works_along_inner_axes() const {
  const std::string_view name = whole_.name();
  const sdk::Tensor input = whole_.input(0);
  const sdk::Tensor output = whole_.output();
  const std::int64_t axis = whole_.options().integer("axis");
  if (std::ranges::count(kWithAxes, name) != 0) {
    return std::ranges::all_of(whole_.input(1).integers(),
                               [&](std::int64_t one) { return from_front(one, input) >= 2; });
  }
  if (name == "TRANSPOSE") {
    const std::vector<std::int64_t> order = whole_.input(1).integers();
    return from_front(order[0], input) == 0 && from_front(order[1], input) == 1;
  }
  if (name == "GATHER") return from_front(axis, input) >= 2 && !whole_.options().flag("batch_dims");
  if (name == "ONE_HOT") return from_front(axis, output) >= 2;
  if (name == "FULLY_CONNECTED") {
    return input.rank() == output.rank() &&
           std::equal(output.shape().begin(), output.shape().end() - 1, input.shape().begin());
  }
  return is_one_of(name, {"SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION", "TILE"});
}

bool RowOperator::take_same_rows(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    if (!has_general_rows(whole_.input(i)) || whole_.input(i).dim(1) != walk_.rows) return false;
    take_rows(i, {stretch(i)});
  }
  return true;
}

/// Every row reads all of an input that is broadcast along the rows.
bool RowOperator::broadcast() {
  const int rank = whole_.output().rank();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const sdk::Tensor input = whole_.input(i);
    if (input.elements() == 1 || input.rank() < rank - 1 || input.dim(1 - rank) == 1) continue;
    if (input.rank() != rank) return false;
    take_rows(i, {stretch(i)});
  }
  return true;
}

bool RowOperator::slice() {
  if (!whole_.input(1).is_constant()) return false;
  const sdk::Values options = whole_.options();
  const std::int64_t height = whole_.input(0).dim(1);
  std::vector<std::int64_t> begins = whole_.input(1).integers();
  std::vector<std::int64_t> ends = whole_.input(2).integers();
  const bool is_strided = whole_.name() == "STRIDED_SLICE";
  if (begins.size() < 2 || options.flag("ellipsis_mask") || options.flag("new_axis_mask") ||
      (options.integer("shrink_axis_mask") & 3) != 0) {
    return false;
  }
  const std::int64_t step = is_strided ? whole_.input(3).integers()[1] : 1;
  if (step < 1) return false;
  const std::int64_t begin = (options.integer("begin_mask") & 2) != 0 ? 0 : begins[1];
  const std::int64_t first = std::max<std::int64_t>(begin < 0 ? begin + height : begin, 0);
  take_rows(0, {stretch(0, first, step)});
  begins[1] = 0;
  ends[1] = 1;
  inputs_[1] = integers(begins);
  inputs_[2] = integers(ends);
  return true;
}

bool RowOperator::mirror() {
  std::vector<std::int64_t> margins = whole_.input(1).integers();
  const std::int64_t above = std::exchange(margins[2], 0);
  const std::int64_t below = std::exchange(margins[3], 0);
  const std::int64_t height = whole_.input(0).dim(1);
  const std::int64_t edge = whole_.options().integer("mode") == 0 ? 1 : 0;
  std::vector<RowStretch> stretches;
  if (above != 0) stretches.emplace_back(stretch(0, above - 1 + edge, -1)).end = above;
  stretches.emplace_back(stretch(0, -above)).end = above + height;
  if (below != 0) stretches.push_back(stretch(0, above + 2 * height - 1 - edge, -1));
  take_rows(0, std::move(stretches));
  inputs_[1] = integers(margins);
  return true;
}

/// Several rows become one, or one becomes several.
bool RowOperator::regroup() {
  const std::int64_t height = whole_.input(0).dim(1);
  if (std::max(height, walk_.rows) % std::min(height, walk_.rows) != 0) return false;
  const std::int64_t count = std::max<std::int64_t>(height / walk_.rows, 1);
  take_rows(0, {stretch(0, 0, count)}, count);
  reads_several_rows_ = count > 1;
  walk_.phases = std::max<std::int64_t>(walk_.rows / height, 1);
  walk_.phase_bytes = walk_.output_row_bytes;
  if (whole_.name() != "SPACE_TO_DEPTH") become_copy();
  return true;
}

/// An output row is a slice of the channels of one input row.
bool RowOperator::spread_depth() {
  const sdk::Tensor input = whole_.input(0);
  walk_.phases = whole_.options().integer("block_size");
  walk_.phase_bytes = walk_.output_row_bytes / input.dim(2);
  take_rows(0, {stretch(0)});
  std::vector<std::int32_t> shape = with_rows(input, 1);
  shape[3] /= static_cast<std::int32_t>(walk_.phases);
  output_ = reshaped(whole_.output(), shape);
  inputs_ = {inputs_[0], integers({0, 0, 0, 0}), integers({shape.begin(), shape.end()})};
  op_.name = "SLICE";
  return true;
}

/// Each row is a copy of one part's.
bool RowOperator::stack() {
  const sdk::Tensor output = whole_.output();
  std::vector<RowStretch> stretches;
  std::int64_t end = 0;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const sdk::Tensor part = whole_.input(i);
    if (part.size() == 0 || part.scale() != output.scale() ||
        part.zero_point() != output.zero_point()) {
      return false;
    }
    stretches.push_back(stretch(i, -end));
    stretches.back().end = end += part.dim(1);
  }
  take_rows(0, std::move(stretches));
  become_copy();
  return true;
}

/// Each row is a copy of the one that a constant names.
bool RowOperator::gather() {
  const sdk::Tensor list = whole_.input(1);
  if (!list.is_constant() || list.rank() != 1 || list.type() != TK_INT32 ||
      whole_.options().flag("batch_dims")) {
    return false;
  }
  RowStretch all = stretch(0);
  all.listed = list.integers();
  const auto [low, high] = std::ranges::minmax(all.listed);
  if (low < 0 || high >= whole_.input(0).dim(1)) return false;
  take_rows(0, {std::move(all)});
  become_copy();
  return true;
}

void RowOperator::take_rows(std::size_t index, std::vector<RowStretch> stretches,
                            std::int64_t count) {
  inputs_[index] = reshaped(whole_.input(index), with_rows(whole_.input(index), count));
  walk_.inputs[index] = std::move(stretches);
}

RowStretch RowOperator::stretch(std::size_t input, std::int64_t first, std::int64_t step) const {
  return {input, bytes_of_row(whole_.input(input)), walk_.rows, first, step};
}

void RowOperator::become_copy() {
  op_.name = "SQUEEZE";
  inputs_ = {output_};
}

/// The result is no constant, since each row has other values.
const tk_tensor* RowOperator::reshaped(const sdk::Tensor& tensor, std::vector<std::int32_t> shape) {
  tk_tensor& copy = tensors_.emplace_back(tensor.raw());
  copy.size /= tensor.elements();
  for (const std::int32_t extent : shape) copy.size *= extent;
  copy.shape = numbers_.emplace_back(std::move(shape)).data();
  copy.flags = 0;
  copy.data = nullptr;
  copy.data_size = 0;
  return &copy;
}

const tk_tensor* RowOperator::integers(const std::vector<std::int64_t>& values) {
  const std::vector<std::int32_t>& data = numbers_.emplace_back(values.begin(), values.end());
  const std::uint64_t size = data.size() * sizeof(std::int32_t);
  return &tensors_.emplace_back(
      tk_tensor{.struct_size = sizeof(tk_tensor),
                .flags = TK_TENSOR_CONSTANT,
                .name = "",
                .type = TK_INT32,
                .type_name = "int32",
                .rank = 1,
                .shape = numbers_.emplace_back(1, static_cast<std::int32_t>(data.size())).data(),
                .size = size,
                .data = data.data(),
                .data_size = size});
}

}  // namespace toolkit::plugins::portable
