#include "plugins/portable/layer.hpp"

namespace toolkit::plugins::portable {

Layer::Layer(const sdk::Operator& op, const char* source_name, const char* function_name,
             const char* params_type_name)
    : source(source_name),
      function(function_name),
      params_type(params_type_name),
      input_count_(op.input_count()),
      operands_(op.input_count() + op.output_count()) {}

void Layer::invoke(const tk_call& call) {
  if (call.end_row != 0 && row_by_row) return row_by_row->invoke(call);
  if (call.end_row != 0 && !takes_rows) throw std::logic_error("the kernel takes no range of rows");
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const tk_operand& operand =
        *(i < input_count_ ? call.inputs[i] : call.outputs[i - input_count_]);
    operands_[i] = {operand.data, operand.first_row, operand.ring_rows};
  }
  if (run({operands_.data(), operands_.data() + input_count_, call.scratch, call.accumulator,
           call.first_row, call.end_row}) != 0) {
    throw std::out_of_range("an input holds a value that is out of range");
  }
}

}  // namespace toolkit::plugins::portable
