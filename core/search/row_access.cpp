#include "core/search/row_access.hpp"

#include <algorithm>
#include <functional>

namespace toolkit {

RowRange RowAccess::read_by(RowRange range) const {
  RowRange all;
  for (std::int32_t row = range.first; row < range.end; ++row) {
    const RowRange one = reads[row];
    if (one.empty()) continue;
    all = all.empty() ? one : RowRange{std::min(all.first, one.first), std::max(all.end, one.end)};
  }
  return all;
}

std::optional<RowAccess> row_access(const Workload& workload, OperatorRef ref) {
  const Subgraph& subgraph = workload.graph.subgraphs[ref.subgraph];
  const Operator& op = workload.graph[ref];
  const KernelChoice& kernel = workload.kernel(ref);
  const tk_rows form = kernel.rows;
  if (op.outputs.size() != 1 || op.inputs.empty() || op.inputs[0] == kNoTensor) return {};
  RowAccess access{.accumulates = form == TK_ROWS_ACCUMULATE, .contiguous = form == TK_ROWS_BAND};
  if (!kernel.takes_general_rows && has_general_rows(subgraph, op, access.accumulates)) return {};
  std::vector<std::size_t> slots;
  if (access.accumulates && has_rows(subgraph.tensors[op.inputs[0]])) {
    slots = {0};
    for (std::int32_t row = 0; row < height_of(subgraph.tensors[op.inputs[0]]); ++row) {
      access.reads.push_back({row, row + 1});
    }
  } else if (form == TK_ROWS_BAND || form == TK_ROWS_RING) {
    slots = row_inputs(subgraph, op);
    if (!slots.empty()) access.reads = rows_read(subgraph, op);
  }
  if (slots.empty()) return {};
  for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
    auto& list = std::ranges::binary_search(slots, slot) ? access.row_inputs : access.whole_inputs;
    if (op.inputs[slot] != kNoTensor && std::ranges::count(list, op.inputs[slot]) == 0) {
      list.push_back(op.inputs[slot]);
    }
  }
  return access;
}

std::vector<TensorId> inputs_to_stream(const Workload& workload) {
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  std::vector<TensorId> inputs;
  for (const TensorId input : entry.inputs) {
    const auto reads = [&](const Operator& op) {
      return std::ranges::count(op.inputs, input) != 0;
    };
    if (workload.rules.stream_input && has_rows(entry.tensors[input]) &&
        !entry.tensors[input].is_constant() && std::ranges::count(entry.outputs, input) == 0 &&
        std::ranges::count(inputs, input) == 0 && std::ranges::any_of(entry.operators, reads)) {
      inputs.push_back(input);
    }
  }
  // Beside an image, an input of another rank is most likely a state or a table.
  const auto is_image = [&](TensorId input) { return entry.tensors[input].shape.size() == 4; };
  if (std::ranges::any_of(inputs, is_image)) std::erase_if(inputs, std::not_fn(is_image));
  return inputs;
}

std::vector<TensorId> outputs_to_stream(const Workload& workload) {
  if (!workload.rules.stream_output) return {};
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  std::vector<OperatorId> writers = producers(entry);
  for (const Operator& op : entry.operators) {
    for (const TensorId input : op.inputs) {
      if (input != kNoTensor) writers[input] = -1;
    }
  }
  std::vector<TensorId> outputs;
  for (const TensorId output : entry.outputs) {
    const OperatorId writer = std::exchange(writers[output], -1);
    const auto access = writer < 0 ? std::nullopt : row_access(workload, {workload.entry, writer});
    if (access && !access->accumulates) outputs.push_back(output);
  }
  return outputs;
}

}  // namespace toolkit
