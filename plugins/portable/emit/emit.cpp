#include "plugins/portable/emit/emit.hpp"

#include "plugins/costs/estimate.hpp"
#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/portable.hpp"
#include "plugins/portable/rows/row_calls.hpp"
#include "toolkit/support/c_text.hpp"
#include "toolkit/support/kernel_sources.hpp"

namespace toolkit::plugins::portable {
namespace {

/// Static, so that unused kernels take no flash and two emitted models link into one image. GCC
/// neither inlines nor clones them, so that their size does not depend on the model.
constexpr const char* kLinkage = R"(#if defined(__GNUC__) && __GNUC__ >= 8
#define TKP_API static __attribute__((noipa))
#else
#define TKP_API static
#endif
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wunused-function"
#endif
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif
)";

KernelSources::Needs source_needs() {
  return {
      {"tkp_call.h", {kRingSource}},
      {"tkp_kind.h", {"tkp_call.h", "tkp_math.h"}},
      {"tkp_move.h", {"tkp_call.h"}},
      {"tkp_move.c", {"tkp_move.h"}},
      {"tkp_normalize.h", {"tkp_call.h"}},
      {"tkp_normalize.c", {"tkp_normalize.h", "tkp_kind.h"}},
      {"tkp_reduce.h", {"tkp_window.h"}},
      {"tkp_reduce.c", {"tkp_reduce.h", "tkp_kind.h", "tkp_window.c"}},
      {"tkp_resize.h", {"tkp_call.h"}},
      {"tkp_resize.c", {"tkp_resize.h"}},
      {"tkp_sigmoid.h", {"tkp_call.h"}},
      {"tkp_sigmoid.c", {"tkp_sigmoid.h"}},
      {"tkp_window.h", {"tkp_call.h"}},
      {"tkp_window.c", {"tkp_window.h", "tkp_math.h"}},

      {"tkp_custom.h", {"tkp_window.h"}},
      {"tkp_detect.c", {"tkp_custom.h", "tkp_math.h"}},
      {"tkp_indexed_pool.c", {"tkp_custom.h", "tkp_math.h"}},
      {"tkp_shift_in.c", {"tkp_custom.h"}},

      {"tkp_map.h", {"tkp_call.h", "tkp_math.h"}},
      {"tkp_map.c", {"tkp_map.h"}},
      {"tkp_binary.c", {"tkp_map.c"}},
      {"tkp_sums.c", {"tkp_map.c"}},
      {"tkp_unary.c", {"tkp_map.c", "tkp_sigmoid.c"}},

      {"tkp_values.h", {"tkp_kind.h"}},
      {"tkp_values.c", {"tkp_values.h"}},
      {"tkp_bcq.h", {"tkp_call.h"}},
      {"tkp_bcq.c", {"tkp_bcq.h", "tkp_values.c"}},
      {"tkp_counts.h", {"tkp_call.h"}},
      {"tkp_counts.c", {"tkp_counts.h", "tkp_values.c"}},
      {"tkp_decompress.h", {"tkp_call.h"}},
      {"tkp_decompress.c", {"tkp_decompress.h", "tkp_math.h"}},
      {"tkp_rescale.h", {"tkp_call.h"}},
      {"tkp_rescale.c", {"tkp_rescale.h", "tkp_math.h"}},
      {"tkp_scatter.h", {"tkp_call.h"}},
      {"tkp_scatter.c", {"tkp_scatter.h", "tkp_values.c"}},
      {"tkp_search.h", {"tkp_call.h"}},
      {"tkp_search.c", {"tkp_search.h", "tkp_values.c"}},
      {"tkp_suppress.h", {"tkp_call.h"}},
      {"tkp_suppress.c", {"tkp_suppress.h"}},

      {"tkp_layers.h", {"tkp_window.h"}},
      {"tkp_products.h", {"tkp_kind.h", "tkp_layers.h"}},
      {"tkp_products.c", {"tkp_products.h", "tkp_window.c"}},
      {"tkp_conv.c", {"tkp_products.c"}},
      {"tkp_dense.c", {"tkp_products.c"}},
      {"tkp_depthwise.c", {"tkp_products.c"}},
      {"tkp_matmul.c", {"tkp_products.c"}},
      {"tkp_transpose_conv.c", {"tkp_products.c"}},
      {"tkp_fused.h", {"tkp_layers.h", "tkp_map.h", "tkp_normalize.h"}},
      {"tkp_dense_softmax.c", {"tkp_fused.h"}},
      {"tkp_uib.c", {"tkp_fused.h", "tkp_products.c"}},
      {"tkp_recurrent.h", {"tkp_call.h"}},
      {"tkp_gates.h", {"tkp_kind.h"}},
      {"tkp_recurrent.c", {"tkp_recurrent.h", "tkp_gates.h", "tkp_products.c", "tkp_sigmoid.c"}},

      {"tkp_hybrid.h", {"tkp_layers.h", "tkp_recurrent.h"}},
      {"tkp_levels.h", {"tkp_hybrid.h", "tkp_products.h"}},
      {"tkp_levels.c", {"tkp_levels.h", "tkp_products.c"}},
      {"tkp_hybrid_conv.c", {"tkp_levels.c"}},
      {"tkp_hybrid_dense.c", {"tkp_levels.c"}},
      {"tkp_hybrid_recurrent.c", {"tkp_levels.c", "tkp_gates.h"}},
      {"tkp_decode.c", {"tkp_hybrid.h", "tkp_kind.h"}},

      {"tkp_hops.h", {"tkp_call.h"}},
      {"tkp_keep_rows.c", {"tkp_hops.h"}},
      {"tkp_part_sums.c", {"tkp_hops.h", "tkp_kind.h"}},

      {"tkp_complex.h", {"tkp_kind.h"}},
      {"tkp_fft.h", {"tkp_call.h"}},
      {"tkp_fft.c", {"tkp_fft.h", "tkp_complex.h"}},
      {"tkp_frames.h", {"tkp_call.h"}},
      {"tkp_frames.c", {"tkp_frames.h", "tkp_kind.h"}},
      {"tkp_spectrum.h", {"tkp_call.h"}},
      {"tkp_spectrum.c", {"tkp_spectrum.h", "tkp_math.h"}},

      {"tkp_volume.h", {"tkp_window.h"}},
      {"tkp_volume.c", {"tkp_volume.h", "tkp_math.h"}},
  };
}

const KernelSources& kernel_sources() {
  static const KernelSources sources(
      {
#include "portable_kernels.inc"
      },
      source_needs());
  return sources;
}

std::string initialiser(const Field& field, const sdk::Emitter& out) {
  return std::visit(
      [&]<class Value>(const Value& value) -> std::string {
        if constexpr (std::is_arithmetic_v<Value>) {
          return sdk::c_literal(value);
        } else if constexpr (std::is_same_v<Value, std::string>) {
          return value;
        } else {
          if (field.is_pointer) {
            return out.table(field.designator.substr(field.designator.rfind('.') + 1), value);
          }
          std::vector<std::string> items;
          items.reserve(value.size());
          for (const auto element : value) items.push_back(sdk::c_literal(element));
          return items.empty() ? "0" : braced(items, items.size());
        }
      },
      field.value);
}

/// One initialiser for a whole array would make GCC copy it from flash, or call memset.
void declare_operands(const std::string& name, const tk_emit_operand* const* operands,
                      std::size_t count, const std::vector<std::size_t>& unread,
                      const sdk::Emitter& out) {
  const auto is_read = [&](std::size_t i) { return std::ranges::count(unread, i) == 0; };
  while (count > 1 && !is_read(count - 1)) --count;
  const std::size_t length = std::max<std::size_t>(count, 1);
  out.statement("tkp_operand " + name + "[" + std::to_string(length) + "];");
  for (std::size_t i = 0; i < length; ++i) {
    std::string value = "{NULL, 0, 0}";
    if (i < count && is_read(i)) {
      value = braced({std::string("(void*)") + operands[i]->data, operands[i]->first_row,
                      std::to_string(operands[i]->ring_rows)});
    }
    std::string assignment = name + "[" + std::to_string(i) + "] = (tkp_operand)";
    out.statement(assignment.append(value).append(";"));
  }
}

costs::Writer writer_of(const sdk::Operator& op, const Layer& layer,
                        const MoreWork& add_work = {}) {
  const auto kernel = std::get<sdk::Kernel>(choose(op));
  return {
      layer.cost_family, kernel,
      [&, kernel, add_work](const tk_emit_call& call, const sdk::Emitter& out, costs::Work* work) {
        write_layer(op, layer, kernel, call, out);
        if (work == nullptr) return;
        count_work(op, layer, call.end_row != nullptr, *work);
        if (add_work) add_work(*work);
      }};
}

}  // namespace

void ship(const std::string& file, const sdk::Emitter& out) {
  out.support("tkp_linkage", kLinkage);
  kernel_sources().ship(file, out);
}

const StructLayouts& struct_layouts() {
  static const StructLayouts layouts = kernel_sources().layouts();
  return layouts;
}

void declare_call(const sdk::Operator& op, const tk_emit_call& call, std::size_t scratch_count,
                  const std::vector<std::size_t>& unread_inputs, const sdk::Emitter& out) {
  declare_operands("inputs", call.inputs, op.input_count(), unread_inputs, out);
  declare_operands("outputs", call.outputs, op.output_count(), {}, out);
  if (scratch_count != 0) {
    out.statement(
        "void* const scratch[] = " + braced({call.scratch, call.scratch + scratch_count}) + ";");
  }
  const bool whole = call.end_row == nullptr;
  out.statement(
      "const tkp_call call = " +
      braced({"inputs", "outputs", scratch_count != 0 ? "scratch" : "NULL", call.accumulator,
              whole ? "0" : call.first_row, whole ? "0" : call.end_row}) +
      ";");
}

void write_layer(const sdk::Operator& op, const Layer& layer, const sdk::Kernel& kernel,
                 const tk_emit_call& call, const sdk::Emitter& out) {
  for (const auto& part : layer.parts) ship(part->source, out);
  ship(layer.source, out);

  StructLayouts::Values members;  // A member may be set twice.
  for (const Field& field : layer.fields) members[field.designator] = initialiser(field, out);
  std::erase_if(members, [](const auto& member) { return member.second == "0"; });
  out.statement("static const " + layer.params_type +
                " params = " + struct_layouts().initialiser(layer.params_type, members) + ";");
  declare_call(op, call, kernel.buffers.size(), layer.unread_inputs, out);
  out.statement("if (" + layer.function + "(&params, &call) != 0) return 1;");
}

void emit(const sdk::Operator& op, const sdk::Values& values, const tk_emit_call& call,
          const sdk::Emitter& out) {
  if (const auto row = call.end_row != nullptr ? row_operator(op) : nullptr) {
    const auto layer = prepare(row->op(), values);
    return costs::emit(op, write_each_row(row->walk(), writer_of(row->op(), *layer)), call, out);
  }
  costs::emit(op, writer_of(op, *prepare(op, values)), call, out);
}

sdk::CostAnswer estimate(const sdk::Operator& op, const sdk::Values& values, std::string_view core,
                         const tk_cost_query& query, const MoreWork& add_work) {
  if (const auto row = query.by_rows != 0 ? row_operator(op) : nullptr) {
    const auto layer = prepare(row->op(), values);
    return costs::estimate(op, write_each_row(row->walk(), writer_of(row->op(), *layer)), core,
                           query);
  }
  return costs::estimate(op, writer_of(op, *prepare(op, values), add_work), core, query);
}

}  // namespace toolkit::plugins::portable
