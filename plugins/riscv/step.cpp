#include "step.hpp"

#include <toolkit/support/c_text.hpp>
#include <toolkit/support/kernel_sources.hpp>

namespace toolkit::plugins::riscv {
namespace {

/// tkr_api.h is among the files so that its includes are dropped, and nothing needs it.
const KernelSources& kernel_sources() {
  static const KernelSources sources(
      {
#include "riscv_kernels.inc"
      },
      {{"tkr_base.h", {kRingSource}},
       {"tkr_layer.h", {"tkr_base.h"}},
       {"tkr_blocks.h", {"tkr_layer.h"}},
       {"tkr_weightless.h", {"tkr_base.h"}},
       {"tkr_conv.c", {"tkr_layer.h"}},
       {"tkr_dense.c", {"tkr_layer.h"}},
       {"tkr_tiles.c", {"tkr_blocks.h"}},
       {"tkr_tiles_zve.c", {"tkr_blocks.h"}},
       {"tkr_add.c", {"tkr_weightless.h"}},
       {"tkr_average.c", {"tkr_weightless.h"}},
       {"tkr_max_pool.c", {"tkr_weightless.h"}}});
  return sources;
}

std::string braced_numbers(std::initializer_list<std::int32_t> numbers) {
  std::vector<std::string> items;
  for (const std::int32_t number : numbers) items.push_back(sdk::c_literal(number));
  return braced(items);
}

std::string image_text(const tk_emit_operand& operand) {
  return braced({std::string("(int8_t*)") + operand.data, operand.first_row,
                 std::to_string(operand.ring_rows)});
}

tkr_image host_image(const tk_operand& operand) {
  return {static_cast<std::int8_t*>(operand.data), operand.first_row, operand.ring_rows};
}

}  // namespace

Step::Step(const char* type, const char* function, const char* file, std::size_t pointers,
           bool has_scratch)
    : type_(type),
      function_(function),
      files_{file},
      pointers_(pointers),
      has_scratch_(has_scratch) {}

void Step::note(const char* name, const std::string& text) {
  members_.push_back({name, [=](const sdk::Emitter& /*out*/) { return text; }});
}

void Step::set(std::int32_t& member, const char* name, std::int64_t value) {
  member = static_cast<std::int32_t>(value);
  note(name, sdk::c_literal(member));
}

void Step::set(std::uint8_t& member, const char* name, bool value) {
  member = value ? 1 : 0;
  if (value) note(name, "1");
}

void Step::set(tkr_axis& member, const char* name, const tkr_axis& value) {
  member = value;
  note(name, braced_numbers({value.input, value.output, value.taps, value.stride, value.dilation,
                             value.padding}));
}

void Step::set(tkr_clamp& member, const char* name, const tkr_clamp& value) {
  member = value;
  note(name, braced_numbers({value.offset, value.least, value.most}));
}

tkr_call Step::host_call(const tk_call& call) {
  return {host_image(*call.inputs[0]),
          has_second_input ? host_image(*call.inputs[1]) : tkr_image{},
          host_image(*call.outputs[0]),
          call.first_row,
          call.end_row,
          has_scratch_ ? call.scratch[0] : call.accumulator,
          pointers_.data()};
}

void Step::emit(const tk_emit_call& call, const sdk::Emitter& out) const {
  for (const std::string& file : files_) kernel_sources().ship(file, out);
  static const StructLayouts layouts = kernel_sources().layouts();
  StructLayouts::Values members;
  for (const Member& member : members_) members[member.name] = member.text(out);
  out.statement("static const " + type_ + " params = " + layouts.initialiser(type_, members) + ";");
  if (!pointers_.empty())
    out.statement("const int8_t* pointers[" + std::to_string(pointers_.size()) + "];");
  const bool is_whole = call.end_row == nullptr;
  out.statement(
      "const tkr_call call = " +
      braced({image_text(*call.inputs[0]),
              has_second_input ? image_text(*call.inputs[1]) : "{NULL, 0, 0}",
              image_text(*call.outputs[0]), is_whole ? "0" : call.first_row,
              is_whole ? "0" : call.end_row, has_scratch_ ? call.scratch[0] : call.accumulator,
              pointers_.empty() ? "NULL" : "pointers"},
             1) +
      ";");
  out.statement(function_ + "(&params, &call);");
}

}  // namespace toolkit::plugins::riscv
