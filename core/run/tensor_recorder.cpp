#include "core/run/tensor_recorder.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"

namespace toolkit {
namespace {

void check_total_size(const Workload& workload) {
  std::uint64_t total = 0;
  for (const SubgraphId id : workload.reachable) {
    for (const Tensor& tensor : workload.graph.subgraphs[id].tensors) {
      total += tensor.is_constant() ? 0 : tensor.size();
      if (total > limits::kRunBytes) {
        throw InputError("its tensors together are larger than the limit of ",
                         grouped(limits::kRunBytes), " bytes for --dump; cut it with --to");
      }
    }
  }
}

std::vector<std::uint8_t> value_in(Span buffer, const Tensor& tensor) {
  const Span bytes = buffer.first(std::min<std::uint64_t>(buffer.size(), tensor.size()));
  return {bytes.begin(), bytes.end()};
}

/// Returns the tensor as the model has it, given its value.
Tensor without_padding(Tensor tensor, std::vector<std::uint8_t> value) {
  if (tensor.padding_channels != 0 && !value.empty()) {
    const std::size_t axis =
        tensor.layout == TensorLayout::channels_first ? 1 : tensor.shape.size() - 1;
    std::size_t run = value.size();
    for (std::size_t i = 0; i < axis; ++i) run /= tensor.shape[i];
    const std::size_t channel = run / tensor.shape[axis];
    tensor.shape[axis] -= std::exchange(tensor.padding_channels, 0);
    std::vector<std::uint8_t> data;
    for (const std::uint8_t* at = value.data(); at != value.data() + value.size(); at += run)
      data.insert(data.end(), at, at + channel * tensor.shape[axis]);
    value = std::move(data);
  }
  tensor.data = Bytes(std::move(value));
  return tensor;
}

}  // namespace

TensorRecorder::TensorRecorder(const Plan& plan, const Storage& storage)
    : workload_(plan.workload), program_(plan.program), storage_(storage) {
  check_total_size(workload_);
}

void TensorRecorder::keep_whole(TensorRef ref, const View& view) {
  if (ref.tensor == kNoTensor) return;
  const Tensor& tensor = workload_.graph[ref];
  if (tensor.type == ElementType::resource || (!view.exists() && tensor.size() != 0)) return;
  values_[ref] = value_in(storage_.bytes_of(view.buffer), tensor);
}

void TensorRecorder::keep_rows(TensorRef ref, const View& view, RowRange rows) {
  std::vector<std::uint8_t>& value = values_[ref];
  value.resize(workload_.graph[ref].size());
  for (std::int32_t row = rows.first; row < rows.end; ++row)
    std::ranges::copy(storage_.row_of(view.part_for(rows), row),
                      value.data() + row * view.row_bytes);
}

void TensorRecorder::keep_state(const Step& step) {
  const Operator& op = workload_.graph[step.op];
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    const TensorRef input{step.op.subgraph, op.inputs[i]};
    if (input.tensor != kNoTensor && workload_.graph[input].is_variable)
      keep_whole(input, step.inputs[i]);
  }
  if (op.code != OpCode::READ_VARIABLE && op.code != OpCode::ASSIGN_VARIABLE) return;
  const TensorId typed = op.code == OpCode::READ_VARIABLE ? op.outputs[0] : op.inputs[1];
  const Tensor& like = workload_.graph[TensorRef{step.op.subgraph, typed}];
  const std::size_t variable = workload_.resources.handles.at({step.op.subgraph, op.inputs[0]});
  variables_[variable] = {.name = workload_.resources.variables[variable].name,
                          .type = like.type,
                          .shape = like.shape,
                          .quantization = like.quantization,
                          .data = Bytes(value_in(storage_.bytes_of(step.inputs[0].buffer), like))};
}

void TensorRecorder::after(const StepRun& run) {
  const Step& step = run.step;
  keep_state(step);
  // The rows of a step that accumulates are its input's. Its last band leaves the whole result.
  if (run.rows.empty() || workload_.kernel(step.op).rows == TK_ROWS_ACCUMULATE) {
    returned(step);
  } else {
    keep_rows({step.op.subgraph, workload_.graph[step.op].outputs[0]}, step.outputs[0], run.rows);
  }
}

void TensorRecorder::supplied(const Read& read, RowRange rows) {
  const Subgraph& entry = workload_.graph.subgraphs[workload_.entry];
  keep_rows({workload_.entry, entry.inputs[read.input]}, read.to, rows);
}

void TensorRecorder::entering(SubgraphId subgraph) {
  const std::vector<TensorId>& inputs = workload_.graph.subgraphs[subgraph].inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    keep_whole({subgraph, inputs[i]}, program_.procedures.at(subgraph).inputs[i]);
}

void TensorRecorder::returned(const Step& step) {
  const std::vector<TensorId>& outputs = workload_.graph[step.op].outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    keep_whole({step.op.subgraph, outputs[i]}, step.outputs[i]);
}

std::vector<RecordedTensor> TensorRecorder::take() {
  const std::vector<TensorId>& outputs = workload_.graph.subgraphs[workload_.entry].outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const TensorRef output{workload_.entry, outputs[i]}; !values_.contains(output))
      keep_whole(output, program_.main().outputs[i]);
  }
  std::vector<RecordedTensor> recorded;
  recorded.reserve(values_.size() + variables_.size());
  for (auto& [ref, value] : values_) {
    recorded.push_back({without_padding(workload_.graph[ref], std::move(value)), ref.subgraph});
  }
  std::ranges::stable_partition(
      recorded, [&](const RecordedTensor& one) { return one.subgraph == workload_.entry; });
  for (auto& [index, tensor] : variables_) recorded.push_back({std::move(tensor)});
  return recorded;
}

}  // namespace toolkit
