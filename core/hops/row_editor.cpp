#include "core/hops/row_editor.hpp"

#include "core/hops/time_map.hpp"

namespace toolkit::hops {

TensorId RowEditor::add_timed(Tensor tensor, std::int32_t axis) {
  const TensorId id = add_tensor(std::move(tensor));
  axes_.resize(id, kNoAxis);
  axes_.push_back(axis);
  return id;
}

TensorId RowEditor::add_like(TensorId like, std::int32_t rows, const std::string& suffix) {
  Tensor part = tensor(like);
  part.name += suffix;
  part.shape[axes_[like]] = rows;
  part.shape_signature.clear();
  part.is_variable = false;
  return add_timed(std::move(part), axes_[like]);
}

TensorId RowEditor::append(Operator op) {
  const TensorId output = op.outputs.empty() ? kNoTensor : op.outputs[0];
  insert_before(kNoOperator, std::move(op));
  axes_.resize(subgraph().tensors.size(), kNoAxis);
  return output;
}

TensorId RowEditor::copy(TensorId input, TensorId output) {
  return append(make_reshape(input, output));
}

TensorId RowEditor::slice(TensorId input, std::int32_t first_row, TensorId output) {
  const Tensor part = tensor(output);
  std::vector<std::int64_t> begin(part.shape.size());
  begin[axes_[input]] = first_row;
  return append({OpCode::SLICE,
                 {input, add_integers(part.name + "/begin", begin),
                  add_integers(part.name + "/size", {part.shape.begin(), part.shape.end()})},
                 {output}});
}

TensorId RowEditor::gather(TensorId input, const std::vector<std::int64_t>& rows, TensorId output) {
  Operator op{OpCode::GATHER, {input, add_integers(tensor(output).name + "/rows", rows)}, {output}};
  op.options.set("axis", axes_[input]);
  return append(std::move(op));
}

TensorId RowEditor::join(std::vector<TensorId> inputs, TensorId output) {
  Operator op{OpCode::CONCATENATION, std::move(inputs), {output}};
  op.options.set("axis", axes_[output]);
  return append(std::move(op));
}

TensorId RowEditor::keep(TensorId head, TensorId tail, std::int32_t shift, std::int32_t taken,
                         TensorId state) {
  tensor(state).is_variable = true;
  Operator op{.inputs = {tail}, .outputs = {state}, .custom_name = "KEEP_ROWS"};
  if (head != kNoTensor) op.inputs.push_back(head);
  op.options = {{{"axis", axes_[state]}, {"shift", shift}, {"taken", taken}}};
  return append(std::move(op));
}

}  // namespace toolkit::hops
