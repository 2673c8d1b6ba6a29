#include "plugins/portable/portable.hpp"

#include <algorithm>
#include <map>

#include "plugins/portable/record.hpp"
#include "plugins/portable/rows/row_calls.hpp"

namespace toolkit::plugins::portable {
namespace {

constexpr Record kRunByHost[] = {
    {"ASSIGN_VARIABLE", "r.>", {}}, {"CALL_ONCE", ">", {}},   {"IF", "b.*>.*", {}},
    {"READ_VARIABLE", "r>.", {}},   {"VAR_HANDLE", ">r", {}}, {"WHILE", ".*>.*", {}},
};

const Record* find_record(const sdk::Operator& op) {
  if (op.name() == "CUSTOM") {
    for (const std::span<const Record> family :
         {custom_records(), irregular_custom_records(), hop_records(), signal_records()}) {
      const auto found = std::ranges::find(family, op.custom_name(), &Record::name);
      if (found != family.end()) return &*found;
    }
    return nullptr;
  }
  static const auto by_name = [] {
    std::map<std::string_view, const Record*> records;
    for (const std::span<const Record> family :
         {layer_records(), reduction_records(), recurrent_records(), elementwise_records(),
          movement_records(), volume_records(), irregular_records(),
          std::span<const Record>(kRunByHost)}) {
      for (const Record& record : family) records[record.name] = &record;
    }
    return records;
  }();
  const auto found = by_name.find(op.name());
  return found == by_name.end() ? nullptr : found->second;
}

/// Its `rows` are those that the kernel takes by itself.
sdk::Answer choose_kernel(const sdk::Operator& op) {
  return with_remedy(answer_of([&] {
    const Record* record = find_record(op);
    require(record != nullptr || op.name() != "CUSTOM",
            "it is no custom operator that Toolkit knows", "supply its kernel");
    require(record != nullptr, "there is no portable kernel for it");
    require_operands(op, record->operands, record->types);
    require_plain_copy(op);
    sdk::Kernel kernel{.name = "inline"};
    if (op.name() == "CONV_2D" || op.name() == "DEPTHWISE_CONV_2D") {
      kernel.flags = TK_KERNEL_EXPLICIT_PADDING;
    }
    allow_sharing(op, record->sharing, kernel);
    if (record->choose != nullptr) record->choose(op, kernel);
    // These kernels go by shapes and axes; the host knows for which operators that is enough.
    for (std::size_t i = 0; i < op.input_count(); ++i) kernel.inputs[i].layout = TK_LAYOUT_ANY;
    for (std::size_t i = 0; i < op.output_count(); ++i) kernel.outputs[i].layout = TK_LAYOUT_ANY;
    return kernel;
  }));
}

std::unique_ptr<Layer> prepare_kernel(const sdk::Operator& op, const sdk::Values& values) {
  const sdk::Answer answer = choose_kernel(op);
  if (const auto* no = std::get_if<sdk::Rejection>(&answer))
    throw std::invalid_argument(no->reason);
  const Record* record = find_record(op);
  if (record->prepare == nullptr) throw std::invalid_argument("it has no kernel to prepare");
  std::unique_ptr<Layer> layer = record->prepare(op, values);
  layer->takes_rows = std::get<sdk::Kernel>(answer).rows != TK_ROWS_WHOLE;
  return layer;
}

std::unique_ptr<RowOperator> row_operator_for(const sdk::Operator& op, const sdk::Answer& answer) {
  const auto* kernel = std::get_if<sdk::Kernel>(&answer);
  if (kernel == nullptr || kernel->rows != TK_ROWS_WHOLE || !kernel->buffers.empty()) return {};
  const auto is_op = [&](const Record& record) { return record.name == op.name(); };
  const bool is_elementwise = std::ranges::any_of(elementwise_records(), is_op) &&
                              op.name() != "CUMSUM" && op.name() != "SELECT";
  return RowOperator::of(op, is_elementwise);
}

}  // namespace

sdk::Answer choose(const sdk::Operator& op) {
  sdk::Answer answer = choose_kernel(op);
  if (const auto row = row_operator_for(op, answer)) {
    auto& kernel = std::get<sdk::Kernel>(answer);
    kernel.rows = row->reads_several_rows() ? TK_ROWS_BAND : TK_ROWS_RING;
    kernel.flags |= TK_KERNEL_GENERAL_ROWS;
  }
  return answer;
}

bool has_unusual_weights(const sdk::Operator& op) {
  const std::string_view name = op.name();
  if (is_hybrid(op)) return true;
  if (name == "BATCH_MATMUL") return op.input(1).type() != op.input(0).type();
  return (name.ends_with("CONV_2D") || name == "FULLY_CONNECTED") &&
         Types{TK_INT4, TK_INT16}.has(op.input(1).type());
}

std::unique_ptr<RowOperator> row_operator(const sdk::Operator& op) {
  return row_operator_for(op, choose_kernel(op));
}

std::unique_ptr<Layer> prepare(const sdk::Operator& op, const sdk::Values& values) {
  std::unique_ptr<Layer> layer = prepare_kernel(op, values);
  if (const auto row = layer->takes_rows ? nullptr : row_operator(op))
    layer->row_by_row = run_each_row(row->walk(), prepare_kernel(row->op(), values));
  return layer;
}

}  // namespace toolkit::plugins::portable
