#include "plugins/portable/rows/row_calls.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "toolkit/support/ring.h"

namespace toolkit::plugins::portable {
namespace {

/// The row's operator may have constants that the whole one lacks. No kernel reads those.
bool is_passed_on(const RowWalk& walk, std::size_t input) { return input < walk.whole_inputs; }

class EachRow final : public sdk::Prepared {
 public:
  EachRow(RowWalk walk, std::unique_ptr<sdk::Prepared> one_row)
      : walk_(std::move(walk)),
        one_row_(std::move(one_row)),
        operands_(walk_.inputs.size() + 1, {sizeof(tk_operand)}) {
    for (const tk_operand& operand : operands_) pointers_.push_back(&operand);
  }

  void invoke(const tk_call& call) override {
    const tk_call row_call{
        .struct_size = sizeof(tk_call), .inputs = pointers_.data(), .outputs = &pointers_.back()};
    for (std::int32_t row = call.first_row; row < call.end_row; ++row) {
      for (std::size_t i = 0; i < walk_.inputs.size() && is_passed_on(walk_, i); ++i)
        operands_[i].data = walk_.inputs[i].empty() ? call.inputs[i]->data : source(call, i, row);
      operands_.back().data = address(*call.outputs[0], row, walk_.output_row_bytes);
      one_row_->invoke(row_call);
    }
  }

 private:
  static char* address(const tk_operand& operand, std::int64_t row, std::int64_t row_bytes) {
    return static_cast<char*>(operand.data) +
           tk_ring_slot(static_cast<std::int32_t>(row), operand.first_row, operand.ring_rows) *
               row_bytes;
  }

  char* source(const tk_call& call, std::size_t input, std::int64_t row) const {
    const RowStretch& from =
        *std::ranges::upper_bound(walk_.inputs[input], row, {}, &RowStretch::end);
    if (!from.listed.empty())
      return address(*call.inputs[from.input], from.listed[row], from.row_bytes);
    return address(*call.inputs[from.input], from.first + row / walk_.phases * from.step,
                   from.row_bytes) +
           row % walk_.phases * walk_.phase_bytes;
  }

  RowWalk walk_;
  std::unique_ptr<sdk::Prepared> one_row_;
  std::vector<tk_operand> operands_;  // The output is last.
  std::vector<const tk_operand*> pointers_;
};

std::string address_text(const std::string& type, const tk_emit_operand& operand,
                         const std::string& row, std::int64_t row_bytes) {
  return "(" + type + ")" + operand.data + " + (ptrdiff_t)tk_ring_slot(" + row + ", " +
         operand.first_row + ", " + std::to_string(operand.ring_rows) + ") * " +
         std::to_string(row_bytes);
}

std::string row_text(const RowWalk& walk, const RowStretch& from, const tk_emit_call& call) {
  if (!from.listed.empty())
    return "((const int32_t*)" + std::string(call.inputs[1]->data) + ")[row]";
  std::string text = walk.phases == 1 ? "row" : "row / " + std::to_string(walk.phases);
  if (from.step == -1) return std::to_string(from.first) + " - " + text;
  if (from.step != 1) text += " * " + std::to_string(from.step);
  if (from.first == 0) return text;
  return text + (from.first < 0 ? " - " : " + ") + std::to_string(std::abs(from.first));
}

std::string source_text(const RowWalk& walk, const std::vector<RowStretch>& stretches,
                        const tk_emit_call& call) {
  std::string text;
  for (const RowStretch& from : stretches) {
    const bool is_last = &from == &stretches.back();
    if (!is_last) text += "row < " + std::to_string(from.end) + " ? ";
    text += address_text("const char*", *call.inputs[from.input], row_text(walk, from, call),
                         from.row_bytes);
    if (!is_last) text += "\n    : ";
  }
  if (walk.phases == 1) return text;
  return text + " + (ptrdiff_t)(row % " + std::to_string(walk.phases) + ") * " +
         std::to_string(walk.phase_bytes);
}

}  // namespace

std::unique_ptr<sdk::Prepared> run_each_row(RowWalk walk, std::unique_ptr<sdk::Prepared> one_row) {
  return std::make_unique<EachRow>(std::move(walk), std::move(one_row));
}

costs::Writer write_each_row(RowWalk walk, const costs::Writer& one_row) {
  costs::Writer all = one_row;
  all.write = [walk = std::move(walk), write = one_row.write](
                  const tk_emit_call& call, const sdk::Emitter& out, costs::Work* work) {
    const tk_emit_operand absent{sizeof absent, 0, "0", "NULL"};
    std::deque<std::string> texts;
    std::deque<tk_emit_operand> operands;
    std::int64_t addresses = walk.phases == 1 ? 1 : 2;
    const auto operand_at = [&](const std::string& address) {
      const char* data = texts.emplace_back("(" + address + ")").c_str();
      return &operands.emplace_back(tk_emit_operand{sizeof absent, 0, "0", data});
    };
    std::vector inputs(walk.inputs.size(), &absent);
    for (std::size_t i = 0; i < inputs.size() && is_passed_on(walk, i); ++i) {
      const std::vector<RowStretch>& stretches = walk.inputs[i];
      inputs[i] =
          stretches.empty() ? call.inputs[i] : operand_at(source_text(walk, stretches, call));
      addresses += std::ssize(stretches);
    }
    const tk_emit_operand* output =
        operand_at(address_text("char*", *call.outputs[0], "row", walk.output_row_bytes));

    out.statement("for (int32_t row = " + std::string(call.first_row) + "; row < " + call.end_row +
                  "; ++row) {");
    write({sizeof call, nullptr, nullptr, inputs.data(), &output, call.scratch, call.persistent,
           "NULL"},
          out, work);
    out.statement("}");
    if (work == nullptr) return;
    work->repeat(static_cast<double>(walk.rows));
    work->row_addresses = addresses;
  };
  return all;
}

}  // namespace toolkit::plugins::portable
