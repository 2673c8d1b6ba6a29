#include "core/numbering/reductions.hpp"

#include <algorithm>

#include "core/verify/definitions.hpp"
#include "core/verify/local_operators.hpp"

namespace toolkit::numbering {
namespace {

/// A pool must take its other axis whole, or one position at a time.
std::vector<bool> axes_of_pool(const Subgraph& subgraph, const Operator& op, std::int64_t axis) {
  if ((axis != 1 && axis != 2) || op.options.integer("fused_activation_function") != 0) return {};
  const std::size_t other = 3 - axis;
  const definition::Reach reach = definition::window_reach(subgraph, op, other);
  std::vector<bool> gone(4);
  gone[axis] = true;
  gone[other] = subgraph.tensors[op.outputs[0]].shape[other] == 1 &&
                reach.span - reach.before >= subgraph.tensors[op.inputs[0]].shape[other];
  return gone[other] || (reach.span == 1 && reach.stride == 1) ? gone : std::vector<bool>();
}

std::vector<bool> axes_of_reduction(const Subgraph& subgraph, const Operator& op,
                                    std::int64_t axis) {
  if (op.kind().access == Access::window) return axes_of_pool(subgraph, op, axis);
  if (op.code != OpCode::CUSTOM) return definition::reduced_axes(subgraph, op);
  std::vector<bool> gone(subgraph.tensors[op.inputs[0]].shape.size());
  for (std::int64_t one = 0; one < std::ssize(gone); ++one)
    gone[one] = one >= op.options.integer("axis") && one <= op.options.integer("last_axis", -1);
  return gone;
}

/// Returns "" for an operator whose result depends on how its inputs are grouped.
std::string_view way_of_reducing(const std::string& name) {
  if (name == "MAX_POOL_2D" || name == "REDUCE_MAX") return "largest";
  if (name == "REDUCE_MIN") return "least";
  const bool adds = name == "AVERAGE_POOL_2D" || name == "MEAN" || name == "SUM" ||
                    name == "PART_SUMS" || name == "TOTAL_SUMS";
  return adds ? "sum" : "";
}

/// Sums of 32 bits wrap as the whole operator's do.
bool holds_sums(const Tensor& sums, const Tensor& summed, std::int64_t count) {
  const ElementType type = summed.type;
  if (sums.type == ElementType::int16)
    return type == ElementType::int8 && -128 * count >= INT16_MIN;
  return sums.type == ElementType::int32 &&
         (type == ElementType::int8 || type == ElementType::uint8 || type == ElementType::int16);
}

}  // namespace

std::optional<NumberedRow> Reductions::reduce(const Subgraph& subgraph, const Operator& op,
                                              std::int64_t axis, std::span<const NumberedRow> rows,
                                              bool is_part) {
  const std::string name = op.name();
  const std::string_view way = way_of_reducing(name);
  const std::vector<bool> gone =
      way.empty() ? std::vector<bool>() : axes_of_reduction(subgraph, op, axis);
  if (gone.empty() || !gone[axis]) return {};
  const Tensor& input = subgraph.tensors[op.inputs[0]];
  const Tensor& output = subgraph.tensors[op.outputs[0]];
  Number in_row = number_of_layout(input, axis);
  std::int64_t count_in_row = 1;
  for (std::int64_t one = 0; one < std::ssize(gone); ++one) {
    if (one == axis || !gone[one] || input.shape[one] == 1) continue;
    in_row.add(one);
    count_in_row *= input.shape[one];
  }

  Part all{Number(way).add(number_of_scales(input))};
  const bool totals = name == "TOTAL_SUMS";
  for (const NumberedRow& row : rows) {
    const auto part = parts_.find(row.value);
    const bool is_opened = part != parts_.end() && part->second.kind == all.kind &&
                           count_in_row == 1 && (totals || way != "sum");
    if (totals && !is_opened) return {};
    all.count += is_opened ? part->second.count : count_in_row;
    if (!is_opened) {
      all.rows.push_back({Number(in_row).add(row.value), row.frame, row.age});
      continue;
    }
    for (NumberedRow inner : part->second.rows) {
      if (inner.frame) *inner.frame += row.frame.value_or(0);
      inner.age = row.age;
      all.rows.push_back(inner);
    }
  }
  if (totals && all.count != op.options.integer("count")) return {};

  Number how =
      Number(all.kind).add(number_of_scales(output)).add(static_cast<std::int64_t>(output.type));
  if (way == "sum") how.add(Number(totals ? op.options.text("reduction") : name));
  const NumberedRow result = computed_from(how, all.rows);
  const bool is_exact = name == "PART_SUMS" ? holds_sums(output, input, all.count)
                                            : way != "sum" && op.kind().access != Access::window;
  if (is_part && is_exact && input.quantization == output.quantization) {
    for (NumberedRow& row : all.rows) {
      if (row.frame) *row.frame -= result.frame.value_or(0);
    }
    parts_[result.value] = std::move(all);
  }
  return result;
}

}  // namespace toolkit::numbering
