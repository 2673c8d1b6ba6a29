#include "core/numbering/row_numbering.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/text.hpp"
#include "core/numbering/reductions.hpp"
#include "core/verify/definitions.hpp"
#include "core/verify/local_operators.hpp"

namespace toolkit::numbering {
namespace {

using definition::Along;
using MaybeRows = std::optional<NumberedRows>;

std::int64_t positions_before(const Shape& shape, std::int64_t axis) {
  std::int64_t positions = 1;
  for (const std::int32_t extent : std::span(shape).first(axis)) positions *= extent;
  return positions;
}

bool have_one_encoding(const Tensor& a, const Tensor& b) {
  return a.type == b.type && number_of_scales(a) == number_of_scales(b) &&
         a.quantization.scales.size() <= 1;
}

class RowNumbering {
 public:
  RowNumbering(TimedSubgraph model, std::int32_t frames)
      : subgraph_(model.subgraph), axes_(model.axes), frames_(frames), values_(axes_.size()) {
    for (TensorId id = 0; id < std::ssize(subgraph_.tensors); ++id) {
      if (axes_[id] >= std::ssize(tensor(id).shape)) throw RowFault(name(id) + " has no such axis");
      if (tensor(id).is_constant() && axes_[id] < 0)
        values_[id] = {{number_of_constant(tensor(id))}};
    }
  }

  std::vector<NumberedRows> outputs_for(std::vector<NumberedRows> inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      write(subgraph_.inputs[i], std::move(inputs[i]));
    for (const Operator& op : subgraph_.operators) {
      if (op.custom_name == "KEEP_ROWS" && op.options.integer("shift") != 0) {
        write(op.outputs.at(0), kept_rows(op));
      } else if (MaybeRows rows = op.outputs.size() == 1 ? by_rows(op) : std::nullopt) {
        write(op.outputs[0], *std::move(rows));
      } else {
        number_whole(op);
      }
    }
    std::vector<NumberedRows> outputs;
    outputs.reserve(subgraph_.outputs.size());
    for (const TensorId output : subgraph_.outputs) outputs.push_back(read(output));
    return outputs;
  }

 private:
  const Tensor& tensor(TensorId id) const { return subgraph_.tensors[id]; }
  std::string name(TensorId id) const { return in_quotes(tensor(id).name); }
  bool has_time(TensorId id) const { return id != kNoTensor && axes_[id] >= 0; }
  std::int64_t height(TensorId id) const { return has_time(id) ? tensor(id).shape[axes_[id]] : 1; }
  Number row_layout(TensorId id) const { return number_of_layout(tensor(id), axes_[id]); }

  const NumberedRows& read(TensorId id) {
    if (!values_[id].empty()) return values_[id];
    if (tensor(id).size() != 0) throw RowFault(name(id) + " is read before it is written");
    return values_[id] = {{row_layout(id)}};
  }

  void write(TensorId id, NumberedRows rows) {
    if (!values_[id].empty()) throw RowFault(name(id) + " is written twice");
    if (std::ssize(rows) != height(id)) throw RowFault(name(id) + " gets the wrong count of rows");
    values_[id] = std::move(rows);
  }

  /// Stands for the operator and for all of its inputs but those that come by rows.
  NumberedRow operands_of(const Operator& op, Number how, bool are_by_rows) {
    NumberedRows whole;
    for (const TensorId id : op.inputs) {
      how.add(id == kNoTensor ? Number() : row_layout(id));
      if (id == kNoTensor || (are_by_rows && has_time(id))) continue;
      whole.push_back(computed_from({}, read(id)));
    }
    for (const TensorId id : op.outputs) how.add(row_layout(id));
    for (const TensorId id : op.intermediates) how.add(number_of_scales(tensor(id)));
    return computed_from(how, whole);
  }

  void number_whole(const Operator& op) {
    const NumberedRow all = operands_of(op, number_of_operator(op), false);
    for (std::int64_t slot = 0; slot < std::ssize(op.outputs); ++slot) {
      NumberedRows rows(height(op.outputs[slot]), all);
      for (std::int64_t row = 0; row < std::ssize(rows); ++row)
        rows[row].value.add(slot).add(row).add(std::ssize(rows));
      write(op.outputs[slot], std::move(rows));
    }
  }

  /// What a state has in the middle, it had further on in the run before.
  NumberedRows kept_rows(const Operator& op) {
    const TensorId state = op.outputs.at(0);
    const std::int64_t shift = op.options.integer("shift");
    const std::int64_t taken = op.options.integer("taken");
    const auto fits = [&](TensorId id) { return row_layout(id) == row_layout(state); };
    const NumberedRows& tail = read(op.inputs.at(0));
    NumberedRows rows = op.inputs.size() > 1 ? read(op.inputs[1]) : NumberedRows();
    const std::int64_t head = std::ssize(rows);
    if (!tensor(state).is_variable || axes_[state] != op.options.integer("axis") ||
        !std::ranges::all_of(op.inputs, fits) || shift < 1 || shift > taken ||
        taken > std::ssize(tail) || head + taken > height(state)) {
      throw RowFault(name(state) + " is no state for the rows that it gets");
    }
    rows.resize(height(state) - taken);
    rows.insert(rows.end(), tail.begin(), tail.begin() + taken);
    for (std::int64_t row = height(state) - taken; row-- > head;) {
      rows[row] = rows[row + shift];
      if (rows[row].frame) *rows[row].frame -= frames_;
      ++rows[row].age;
    }
    return rows;
  }

  /// Returns nothing if the operator's definition does not go by these axes.
  MaybeRows by_rows(const Operator& op) {
    const TensorId output = op.outputs[0];
    if (op.code == OpCode::FILL && has_time(output) && tensor(op.inputs.at(1)).is_constant())
      return NumberedRows(height(output), filled(output, op.inputs[1]));
    const auto timed = std::ranges::find_if(op.inputs, [&](TensorId id) { return has_time(id); });
    if (timed == op.inputs.end() || is_hybrid(op)) return {};
    const std::int64_t axis = axes_[*timed];
    if (op.kind().access == Access::view) return viewed(op);
    if (MaybeRows rows = moved(op)) return rows;
    if (op.kind().access == Access::window && (axis == 1 || axis == 2)) return slid(op);
    if (timed == op.inputs.begin() && height(output) == 1) {
      if (const auto row = reductions_.reduce(subgraph_, op, axis, read(*timed), has_time(output)))
        return NumberedRows{*row};
    }
    const auto map = definition::along(subgraph_, op, timed - op.inputs.begin(), axis);
    if (!map) return {};
    if (map->across) return ends_at(op, map->output_axis) ? cut_or_padded(op, *map) : MaybeRows();
    return has_time(output) ? same_rows(op) : MaybeRows();
  }

  /// Such a layer scales its input by the range of all of it.
  bool is_hybrid(const Operator& op) const {
    const bool has_weights = op.kind().access == Access::window ||
                             op.code == OpCode::FULLY_CONNECTED || op.code == OpCode::BATCH_MATMUL;
    return has_weights && op.inputs.size() > 1 &&
           tensor(op.inputs[0]).type == ElementType::float32 &&
           !tensor(op.inputs[1]).quantization.scales.empty() &&
           tensor(op.inputs[1]).type != ElementType::float32;
  }

  /// An output without time may be one row.
  bool ends_at(const Operator& op, std::int64_t axis) const {
    const TensorId output = op.outputs[0];
    if (has_time(output)) return axes_[output] == axis;
    return axis < 0 || (axis < std::ssize(tensor(output).shape) && tensor(output).shape[axis] == 1);
  }

  /// Without a `value`, it is the zero point.
  NumberedRow filled(TensorId id, TensorId value) const {
    const Tensor& rows = tensor(id);
    std::int64_t bits = 0;
    const std::size_t bytes = std::min<std::size_t>(traits_of(rows.type).block_bytes, sizeof bits);
    if (value != kNoTensor) {
      std::memcpy(&bits, tensor(value).data.data(), std::min(bytes, tensor(value).data.size()));
    } else if (!rows.quantization.zero_points.empty() && rows.type != ElementType::float32) {
      std::memcpy(&bits, rows.quantization.zero_points.data(), bytes);
    }
    return {row_layout(id).add(bits)};
  }

  /// The rows keep their bytes, or several become one.
  MaybeRows viewed(const Operator& op) {
    const TensorId input = op.inputs[0];
    const TensorId output = op.outputs[0];
    if (!has_time(input) || !has_time(output) || height(input) % height(output) != 0) return {};
    const std::int64_t outer = positions_before(tensor(input).shape, axes_[input]);
    if (outer != positions_before(tensor(output).shape, axes_[output]) ||
        tensor(input).size() != tensor(output).size()) {
      return {};
    }
    const std::int64_t group = height(input) / height(output);
    if (group == 1) return read(input);
    NumberedRows rows;
    for (std::int64_t row = 0; row < height(output); ++row)
      rows.push_back(
          computed_from(Number("group"), std::span(read(input)).subspan(row * group, group)));
    return rows;
  }

  /// A CONCATENATION or a GATHER along time only moves rows.
  MaybeRows moved(const Operator& op) {
    const TensorId output = op.outputs[0];
    const auto fits = [&](TensorId id) {
      return id != kNoTensor && row_layout(id) == row_layout(output);
    };
    if (!has_time(output) || op.options.integer("axis") != axes_[output] ||
        op.options.entries.size() != 1 || tensor(output).quantization.scales.size() > 1) {
      return {};
    }
    NumberedRows rows;
    if (op.code == OpCode::CONCATENATION && std::ranges::all_of(op.inputs, fits)) {
      for (const TensorId part : op.inputs) std::ranges::copy(read(part), std::back_inserter(rows));
      return rows;
    }
    if (op.code != OpCode::GATHER || !fits(op.inputs[0])) return {};
    for (const std::int64_t row :
         tensor(op.inputs.at(1)).integers().value_or(std::vector<std::int64_t>())) {
      if (row < 0 || row >= height(op.inputs[0])) return {};
      rows.push_back(read(op.inputs[0])[row]);
    }
    return rows;
  }

  MaybeRows slid(const Operator& op) {
    const TensorId input = op.inputs[0];
    const std::int64_t axis = axes_[input];
    const auto is_timed = [&](TensorId id) { return has_time(id); };
    if (axis < 0 || !ends_at(op, axis) ||
        std::any_of(op.inputs.begin() + 1, op.inputs.end(), is_timed))
      return {};
    const definition::Reach reach = definition::window_reach(subgraph_, op, axis);
    const std::int64_t dilation =
        op.options.integer(axis == 1 ? "dilation_h_factor" : "dilation_w_factor", 1);
    const std::int64_t other_padding = definition::window_reach(subgraph_, op, 3 - axis).before;
    const NumberedRow how =
        operands_of(op, number_of_operator(op, "padding").add(other_padding), true);
    const NumberedRows& from = read(input);
    NumberedRows rows;
    NumberedRows taps;
    for (std::int64_t row = 0; row < height(op.outputs[0]); ++row) {
      const std::int64_t first = row * reach.stride - reach.before;
      const std::int64_t skipped = first < 0 ? (dilation - 1 - first) / dilation : 0;
      taps = {how};
      for (std::int64_t at = first + skipped * dilation;
           at < std::min(first + reach.span, std::ssize(from)); at += dilation) {
        taps.push_back(from[at]);
      }
      const auto pooled =
          op.inputs.size() == 1
              ? reductions_.reduce(subgraph_, op, axis, std::span(taps).subspan(1), false)
              : std::nullopt;
      rows.push_back(pooled ? *pooled : computed_from(Number().add(skipped), taps));
    }
    return rows;
  }

  MaybeRows cut_or_padded(const Operator& op, const Along& map) {
    const TensorId input = op.inputs[0];
    const TensorId output = op.outputs[0];
    const bool pads = op.kind().access == Access::pad;
    const TensorId value = pads && op.inputs.size() > 2 ? op.inputs[2] : kNoTensor;
    if (!have_one_encoding(tensor(input), tensor(output)) ||
        (value != kNoTensor && !tensor(value).is_constant())) {
      return {};
    }
    const NumberedRow padding = filled(output, value);
    const bool keeps_bytes = row_layout(input) == row_layout(output) &&
                             std::ranges::count(*map.across, 0) == std::ssize(*map.across);
    const Number how = row_layout(input).add(padding.value).add(pads ? 1 : 0).add_all(*map.across);
    NumberedRows rows;
    for (std::int64_t row = 0; row < height(output); ++row) {
      const std::int64_t at = row * map.stride - map.before;
      if (at < 0 || at >= height(input)) {
        if (!pads) throw RowFault(name(output) + " takes rows that do not exist");
        rows.push_back(padding);
      } else {
        rows.push_back(keeps_bytes ? read(input)[at] : computed_from(how, {&read(input)[at], 1}));
      }
    }
    return rows;
  }

  MaybeRows same_rows(const Operator& op) {
    const TensorId output = op.outputs[0];
    const bool broadcasts = op.kind().access == Access::elementwise || op.code == OpCode::ADD_N;
    const std::int64_t from_end = std::ssize(tensor(output).shape) - axes_[output];
    for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
      const TensorId id = op.inputs[slot];
      if (id == kNoTensor) continue;
      const Shape& shape = tensor(id).shape;
      if (has_time(id)) {
        const auto map = definition::along(subgraph_, op, slot, axes_[id]);
        if (!map || map->output_axis != axes_[output] || tensor(id).quantization.scales.size() > 1)
          return {};
      } else if (op.code == OpCode::CONCATENATION || op.code == OpCode::SELECT ||
                 (broadcasts && from_end <= std::ssize(shape) && shape.end()[-from_end] != 1)) {
        return {};
      }
    }
    if (tensor(output).quantization.scales.size() > 1) return {};
    const NumberedRow how = operands_of(op, number_of_operator(op), true);
    NumberedRows rows;
    NumberedRows operands;
    for (std::int64_t row = 0; row < height(output); ++row) {
      operands = {how};
      for (const TensorId id : op.inputs) {
        if (has_time(id)) operands.push_back(read(id)[row]);
      }
      rows.push_back(computed_from({}, operands));
    }
    return rows;
  }

  const Subgraph& subgraph_;
  std::span<const std::int32_t> axes_;
  std::int32_t frames_;
  std::vector<NumberedRows> values_;
  Reductions reductions_;
};

}  // namespace

std::vector<NumberedRows> number_outputs(TimedSubgraph model, std::vector<NumberedRows> inputs,
                                         std::int32_t frames) {
  return RowNumbering(model, frames).outputs_for(std::move(inputs));
}

}  // namespace toolkit::numbering
