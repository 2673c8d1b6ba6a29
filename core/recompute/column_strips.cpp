#include "core/recompute/column_strips.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/edit/editor.hpp"
#include "core/graph/rows.hpp"
#include "core/quant/hybrid.hpp"
#include "core/recompute/window_padding.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kColumnAxis = 2;

struct Columns {
  std::int32_t first = 0;
  std::int32_t end = 0;

  std::int32_t count() const { return end - first; }
  auto operator<=>(const Columns&) const = default;
};

/// This is one operator in one strip. It still names the whole tensors.
struct Piece {
  Operator op;
  Columns written;
  Columns read;
  std::vector<std::size_t> cut_slots;  // It reads the other inputs whole.
};

bool is_image(const Tensor& tensor) { return tensor.shape.size() == 4 && has_rows(tensor); }
std::int32_t width_of(const Tensor& image) { return image.shape[kColumnAxis]; }

/// Returns whether each column of the output follows from the same column of the inputs.
bool keeps_columns(const Subgraph& subgraph, const Operator& op) {
  const std::int64_t axis = (op.options.integer("axis") + 4) % 4;
  const Access access = op.kind().access;
  return access == Access::elementwise || access == Access::last_axis ||
         (op.code == OpCode::CONCATENATION && axis == 3) ||
         (op.code == OpCode::GATHER && axis == 1 && is_image(subgraph.tensors[op.inputs[0]]));
}

std::optional<Piece> window_piece(const Subgraph& subgraph, const Operator& op, Columns written) {
  if (is_hybrid(subgraph, op)) return {};
  Window window = window_of(subgraph, op);
  WindowAxis& axis = window.columns;
  const std::int64_t first = written.first * axis.stride - axis.padding;
  const std::int64_t end = first + (written.count() - 1) * axis.stride + span_of(axis);
  const Columns read{static_cast<std::int32_t>(std::max<std::int64_t>(first, 0)),
                     static_cast<std::int32_t>(std::min(end, axis.input))};
  axis.input = read.count();
  axis.output = written.count();
  axis.padding = read.first - first;
  Piece piece{op, written, read, {0}};
  if (read.count() <= 0 || !set_window(piece.op, window)) return {};
  return piece;
}

std::optional<Piece> piece_of(const Subgraph& subgraph, const Operator& op, Columns written) {
  if (op.kind().access == Access::window) return window_piece(subgraph, op, written);
  if (!keeps_columns(subgraph, op)) return {};
  Piece piece{op, written, written};
  const std::size_t operands = op.code == OpCode::GATHER ? 1 : op.inputs.size();
  for (std::size_t slot = 0; slot < operands; ++slot) {
    if (op.inputs[slot] == kNoTensor) continue;
    const Tensor& input = subgraph.tensors[op.inputs[slot]];
    const bool is_broadcast = input.shape.size() < 2 || input.shape[input.shape.size() - 2] == 1;
    if (is_broadcast) continue;
    if (!is_image(input) || input.is_constant()) return {};
    piece.cut_slots.push_back(slot);
  }
  return piece;
}

/// Returns the tensors that the operators make for each other, or nothing if more than the last
/// one's output is used after them.
std::optional<std::set<TensorId>> inner_tensors(const Subgraph& subgraph, const Strips& strips) {
  std::set<TensorId> inner;
  for (OperatorId id = strips.first; id < strips.end; ++id) {
    const Operator& op = subgraph.operators[id];
    if (op.outputs.size() != 1 || !is_image(subgraph.tensors[op.outputs[0]]) ||
        !is_pure(subgraph, op)) {
      return {};
    }
    if (id + 1 != strips.end) inner.insert(op.outputs[0]);
  }
  const auto uses_inner = [&](const std::vector<TensorId>& ids) {
    return std::ranges::any_of(ids, [&](TensorId id) { return inner.contains(id); });
  };
  if (uses_inner(subgraph.outputs) ||
      std::ranges::any_of(std::span(subgraph.operators).subspan(strips.end), uses_inner,
                          &Operator::inputs)) {
    return {};
  }
  return inner;
}

/// Works back from these columns of the result to those of each operator.
std::optional<std::vector<Piece>> pieces_for(const Subgraph& subgraph, const Strips& strips,
                                             const std::set<TensorId>& inner, Columns result) {
  std::map<TensorId, Columns> needed{{subgraph.operators[strips.end - 1].outputs[0], result}};
  std::vector<Piece> pieces;
  for (OperatorId id = strips.end; id-- > strips.first;) {
    const Operator& op = subgraph.operators[id];
    const auto written = needed.find(op.outputs[0]);
    auto piece = written != needed.end() ? piece_of(subgraph, op, written->second) : std::nullopt;
    if (!piece) return {};
    for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
      if (!inner.contains(op.inputs[slot])) continue;
      if (std::ranges::count(piece->cut_slots, slot) == 0) return {};
      Columns& all = needed.try_emplace(op.inputs[slot], piece->read).first->second;
      all = {std::min(all.first, piece->read.first), std::max(all.end, piece->read.end)};
    }
    pieces.push_back(*std::move(piece));
  }
  std::ranges::reverse(pieces);
  return pieces;
}

/// Returns the pieces of each strip, or nothing.
std::vector<std::vector<Piece>> pieces_by_strip(const Subgraph& subgraph, const Strips& strips) {
  const auto inner = strips.first < strips.end ? inner_tensors(subgraph, strips) : std::nullopt;
  if (!inner) return {};
  const std::int64_t width =
      width_of(subgraph.tensors[subgraph.operators[strips.end - 1].outputs[0]]);
  if (width < strips.count) return {};
  const auto edge = [&](std::int32_t strip) {
    return static_cast<std::int32_t>(width * strip / strips.count);
  };
  std::vector<std::vector<Piece>> all;
  for (std::int32_t strip = 0; strip < strips.count; ++strip) {
    auto pieces = pieces_for(subgraph, strips, *inner, {edge(strip), edge(strip + 1)});
    if (!pieces) return {};
    all.push_back(*std::move(pieces));
  }
  return all;
}

class StripWriter {
 public:
  StripWriter(Editor& editor, OperatorId next) : editor_(editor), next_(next) {}

  /// Returns the piece's output.
  TensorId add(Piece piece) {
    for (const std::size_t slot : piece.cut_slots)
      piece.op.inputs[slot] = columns_of(piece.op.inputs[slot], piece.read);
    const TensorId whole = piece.op.outputs[0];
    made_[whole] = piece.written;
    const TensorId part = piece.op.outputs[0] = add_part(whole, piece.written);
    editor_.insert_before(next_, std::move(piece.op));
    return part;
  }

 private:
  TensorId add_part(TensorId whole, Columns columns) {
    Tensor part = editor_.tensor(whole);
    part.name += cat("[columns ", columns.first, ":", columns.end, "]");
    part.shape[kColumnAxis] = columns.count();
    part.shape_signature.clear();
    return parts_[{whole, columns}] = editor_.add_tensor(std::move(part));
  }

  TensorId columns_of(TensorId whole, Columns columns) {
    if (const auto known = parts_.find({whole, columns}); known != parts_.end())
      return known->second;
    const auto made = made_.find(whole);
    const bool is_inner = made != made_.end();
    const TensorId source = is_inner ? parts_.at({whole, made->second}) : whole;
    const std::int32_t offset = columns.first - (is_inner ? made->second.first : 0);
    const TensorId part = add_part(whole, columns);
    const Tensor like = editor_.tensor(part);
    const TensorId begin = editor_.add_integers(like.name + "/begin", {0, 0, offset, 0});
    const TensorId size =
        editor_.add_integers(like.name + "/size", {like.shape.begin(), like.shape.end()});
    editor_.insert_before(next_, {OpCode::SLICE, {source, begin, size}, {part}});
    return part;
  }

  Editor& editor_;
  OperatorId next_;
  std::map<TensorId, Columns> made_;  // The strip's own operators make these columns.
  std::map<std::pair<TensorId, Columns>, TensorId> parts_;
};

}  // namespace

std::optional<StripsEstimate> estimate_strips(const Subgraph& subgraph, const Strips& strips) {
  const std::vector<std::vector<Piece>> all = pieces_by_strip(subgraph, strips);
  if (all.empty()) return {};
  StripsEstimate estimate{.widest_share = 0};
  for (OperatorId id = strips.first; id < strips.end; ++id) {
    const Operator& op = subgraph.operators[id];
    const std::int32_t width = width_of(subgraph.tensors[op.outputs[0]]);
    std::int64_t repeated = -width;
    for (const std::vector<Piece>& pieces : all) {
      const std::int32_t columns = pieces[id - strips.first].written.count();
      repeated += columns;
      estimate.widest_share = std::max(estimate.widest_share, static_cast<double>(columns) / width);
    }
    estimate.added_macs += count_macs(subgraph, op) / width * std::max<std::int64_t>(repeated, 0);
  }
  return estimate;
}

bool split_into_strips(Subgraph& subgraph, const Strips& strips) {
  std::vector<std::vector<Piece>> all = pieces_by_strip(subgraph, strips);
  if (all.empty()) return false;
  Editor editor(subgraph);
  const OperatorId last = strips.end - 1;
  Operator join{OpCode::CONCATENATION, {}, editor.op(last).outputs};
  join.options.set("axis", std::int64_t{kColumnAxis});
  for (std::vector<Piece>& pieces : all) {
    StripWriter writer(editor, last);
    join.inputs.emplace_back();
    for (Piece& piece : pieces) join.inputs.back() = writer.add(std::move(piece));
  }
  editor.replace(last, std::move(join));
  for (OperatorId id = strips.first; id < last; ++id) editor.erase(id);
  return true;
}

}  // namespace toolkit
