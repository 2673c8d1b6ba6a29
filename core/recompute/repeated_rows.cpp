#include "core/recompute/repeated_rows.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/edit/editor.hpp"
#include "core/graph/group.hpp"
#include "core/graph/rows.hpp"
#include "core/quant/hybrid.hpp"
#include "core/recompute/window_padding.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kLongestChain = 5;
constexpr const char* kByWindow = "[rows by window]";

/// Returns the rows of all windows together. Those of the padding are left out.
std::int64_t repeated_height(const WindowAxis& rows) {
  return rows.output * rows.taps - rows.padding - padding_after(rows);
}

/// Padding can stand only before the first window's rows and after the last one's.
bool can_repeat_rows(const Subgraph& subgraph, const Operator& op) {
  if (op.code != OpCode::CONV_2D && op.code != OpCode::DEPTHWISE_CONV_2D) return false;
  const WindowAxis rows = window_of(subgraph, op).rows;
  return !is_hybrid(subgraph, op) && rows.dilation == 1 && rows.taps > rows.stride &&
         rows.output > 1 && std::max(rows.padding, padding_after(rows)) <= rows.stride &&
         repeated_height(rows) <= limits::kTiledRows;
}

/// Returns whether each pixel of the output follows from that of input 0, and from constants that
/// are the same for all pixels.
bool is_pixelwise(const Subgraph& subgraph, const Operator& op) {
  if (op.outputs.size() != 1 || op.inputs.empty() || op.inputs[0] == kNoTensor) return false;
  const Tensor& input = subgraph.tensors[op.inputs[0]];
  const Shape& output = subgraph.tensors[op.outputs[0]].shape;
  if (input.shape.size() != 4 || !has_rows(input) || input.is_constant() || output.size() != 4 ||
      !std::equal(output.begin(), output.end() - 1, input.shape.begin()) ||
      !is_pure(subgraph, op)) {
    return false;
  }
  if (op.code == OpCode::CONV_2D) {
    const WindowAxis rows = window_of(subgraph, op).rows;
    return rows.taps == 1 && rows.stride == 1 && !is_hybrid(subgraph, op);
  }
  return op.kind().access == Access::elementwise &&
         std::all_of(op.inputs.begin() + 1, op.inputs.end(), [&](TensorId id) {
           if (id == kNoTensor) return true;
           const Tensor& other = subgraph.tensors[id];
           return other.is_constant() && std::cmp_less_equal(other.elements(), output.back()) &&
                  (other.shape.empty() || std::cmp_equal(other.elements(), other.shape.back()));
         });
}

void repeat_rows_of(Editor& editor, const std::vector<OperatorId>& chain) {
  Window window = window_of(editor.subgraph(), editor.op(chain.back()));
  WindowAxis& rows = window.rows;
  std::vector<std::int64_t> indices;
  for (std::int64_t output = 0; output < rows.output; ++output) {
    for (std::int64_t tap = 0; tap < rows.taps; ++tap) {
      const std::int64_t row = output * rows.stride - rows.padding + tap;
      if (row >= 0 && row < rows.input) indices.push_back(row);
    }
  }
  const auto add_taller = [&](TensorId id) {
    Tensor taller = editor.tensor(id);
    taller.name += kByWindow;
    taller.shape[1] = static_cast<std::int32_t>(indices.size());
    taller.shape_signature.clear();
    return editor.add_tensor(std::move(taller));
  };
  const TensorId narrow = editor.op(chain.front()).inputs[0];
  TensorId input = add_taller(narrow);
  const TensorId list = editor.add_integers(editor.tensor(input).name + "/rows", indices);
  Operator gather{OpCode::GATHER, {narrow, list}, {input}};
  gather.options.set("axis", 1);
  editor.insert_before(chain.front(), std::move(gather));

  rows.input = std::ssize(indices);
  rows.stride = rows.taps;
  for (const OperatorId id : chain) {
    Operator op = editor.op(id);
    op.inputs[0] = input;
    if (id == chain.back()) {
      set_window(op, window);
    } else {
      input = op.outputs[0] = add_taller(op.outputs[0]);
    }
    editor.replace(id, std::move(op));
  }
}

}  // namespace

std::vector<RepeatedRows> find_repeated_rows(const Subgraph& subgraph) {
  const std::vector<OperatorId> writers = producers(subgraph);
  const std::vector<std::int32_t> uses = count_readers(subgraph);
  std::vector<RepeatedRows> all;
  for (OperatorId id = 0; id < std::ssize(subgraph.operators); ++id) {
    const Operator& reader = subgraph.operators[id];
    if (!can_repeat_rows(subgraph, reader)) continue;
    const WindowAxis rows = window_of(subgraph, reader).rows;
    const std::uint64_t wide = subgraph.tensors[reader.inputs[0]].size();
    RepeatedRows best;
    RepeatedRows longer{{id}};
    for (TensorId tensor = reader.inputs[0]; longer.chain.size() < kLongestChain;) {
      if (uses[tensor] != 1 || writers[tensor] < 0) break;
      const Operator& op = subgraph.operators[writers[tensor]];
      if (!is_pixelwise(subgraph, op)) break;
      longer.chain.insert(longer.chain.begin(), writers[tensor]);
      longer.added_macs += count_macs(subgraph, op) / rows.input *
                           std::max<std::int64_t>(repeated_height(rows) - rows.input, 0);
      tensor = op.inputs[0];
      const std::uint64_t saved = wide - std::min(wide, subgraph.tensors[tensor].size());
      longer.saved_bytes = saved / rows.input * (rows.taps - rows.stride);
      if (longer.saved_bytes > best.saved_bytes) best = longer;
    }
    if (best.saved_bytes != 0) all.push_back(std::move(best));
  }
  return all;
}

void repeat_rows(Subgraph& subgraph, const std::vector<RepeatedRows>& all) {
  Editor editor(subgraph);
  for (const RepeatedRows& one : all) repeat_rows_of(editor, one.chain);
}

}  // namespace toolkit
