#include "core/hops/hop_graph.hpp"

#include <map>
#include <tuple>

#include "core/base/text.hpp"
#include "core/hops/piece_operators.hpp"

namespace toolkit::hops {
namespace {

/// These are the tensors of the hop that hold a series.
struct Holders {
  TensorId whole = kNoTensor;  // The others are named and shaped after it.
  TensorId top = kNoTensor;
  TensorId fresh = kNoTensor;
  TensorId state = kNoTensor;
  TensorId tops = kNoTensor;
};

class HopWriter {
 public:
  HopWriter(Subgraph& subgraph, std::vector<std::int32_t>& axes, const SlidingModel& model,
            const Form& form, const RewriteSettings& settings)
      : editor_(subgraph, axes),
        model_(model),
        form_(form),
        settings_(settings),
        holders_(form.series.size()) {
    for (TensorId id = 0; id < std::ssize(subgraph.tensors); ++id) holders_[id].whole = id;
  }

  /// Returns the outputs.
  std::vector<TensorId> write() {
    for (const TensorId input : model_.subgraph.inputs) take_frames(input);
    for (OperatorId id = 0; id < std::ssize(model_.subgraph.operators); ++id) {
      if (!form_.folds[id].bounds.empty()) {
        write_fold(id);
      } else if (model_.timing.maps[id]) {
        write_pieces(id);
      } else {
        write_whole(id);
      }
    }
    std::vector<TensorId> outputs;
    for (const TensorId output : model_.subgraph.outputs) {
      const TensorId value = whole_of(output);
      const TensorId whole = holders_[output].whole;
      if (value != whole && editor_.producer(whole) == kNoOperator) editor_.copy(value, whole);
      outputs.push_back(whole);
    }
    return outputs;
  }

 private:
  void take_frames(TensorId input) {
    const Series& series = form_.series[input];
    holders_[input].fresh = input;
    if (!series.is_kept) return;
    holders_[input].whole = editor_.add_like(input, series.rows, "[window]");
    Tensor& frames = editor_.tensor(input);
    const std::int32_t axis = editor_.axis_of(input);
    frames.shape[axis] = series.shift;
    if (std::ssize(frames.shape_signature) > axis) frames.shape_signature[axis] = series.shift;
    keep_rows(input);
  }

  void write_whole(OperatorId id) {
    Operator op = model_.subgraph.operators[id];
    for (TensorId& input : op.inputs) {
      if (input != kNoTensor) input = whole_of(input);
    }
    append_reader(std::move(op), true);
  }

  void write_pieces(OperatorId id) {
    const TensorId output = model_.subgraph.operators[id].outputs[0];
    const Series& series = form_.series[output];
    holders_[output].top = write_piece(id, series.top, series.lead);
    holders_[output].fresh = write_piece(id, series.fresh, 0);
    keep_rows(output);
  }

  TensorId write_piece(OperatorId id, const Piece& piece, std::int32_t lead) {
    if (piece.rows.empty()) return kNoTensor;
    const Operator& whole = model_.subgraph.operators[id];
    const TensorId output = whole.outputs[0];
    std::vector<TensorId> inputs;
    for (const std::size_t slot : model_.timing.maps[id]->slots) {
      if (!piece.read.empty()) inputs.push_back(rows_of(whole.inputs[slot], piece.read, lead));
    }
    const bool only_moves = whole.kind().access == Access::pad || whole.code == OpCode::SLICE ||
                            whole.code == OpCode::STRIDED_SLICE;
    const bool is_exact = are_same(piece.made, piece.rows);
    const TensorId made = is_exact ? tensor_for(output, piece.rows) : part_for(output, piece.made);
    if (only_moves && !inputs.empty() && editor_.axis_of(output) != kNoAxis &&
        editor_.tensor(made).shape == editor_.tensor(inputs[0]).shape) {
      return inputs[0];
    }
    append_reader(operator_for(editor_, model_, id, piece, inputs, made),
                  !form_.series[output].is_kept);
    return is_exact ? made : cut(made, piece.rows.first - piece.made.first, output, piece.rows);
  }

  void write_fold(OperatorId id) {
    const SeriesId own = form_.parts_of(id);
    const Series& series = form_.series[own];
    const TensorId input = model_.subgraph.operators[id].inputs[0];
    const std::vector<std::int32_t>& bounds = form_.folds[id].bounds;
    holders_[own].whole =
        editor_.add_timed(parts_tensor(model_, id, form_.folds[id]), editor_.axis_of(input));
    const auto reduce = [&](RowRange parts, std::int32_t lead) {
      std::vector<TensorId> results;
      for (std::int32_t part = parts.first; part < parts.end; ++part) {
        const TensorId rows = rows_of(input, {bounds[part], bounds[part + 1]}, lead);
        results.push_back(editor_.append(
            reduce_part(editor_, *model_.timing.folds[id], rows, part_for(own, {part, part + 1}))));
      }
      return joined(results, own, parts);
    };
    holders_[own].top = reduce(series.top.rows, series.lead);
    holders_[own].fresh = reduce(series.fresh.rows, 0);
    keep_rows(own);
    editor_.append(reduce_parts(editor_, model_, id, whole_of(own)));
  }

  /// A state is read where it lies, unless its kernel takes no variable. Only a convolution or a
  /// pool can start a cascade at one, which matters where the whole window grows.
  void append_reader(Operator op, bool may_cascade) {
    for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
      const TensorId state = op.inputs[slot];
      if (state == kNoTensor || !editor_.tensor(state).is_variable) continue;
      Operator on_copy = op;
      on_copy.inputs[slot] = editor_.add_like(state, editor_.rows_of(state), "[copy]");
      const bool grows = may_cascade && op.kind().access != Access::window && !op.outputs.empty() &&
                         editor_.tensor(op.outputs[0]).size() > editor_.tensor(state).size();
      if (!grows && settings_.runner(editor_.subgraph(), op) ==
                        settings_.runner(editor_.subgraph(), on_copy)) {
        continue;
      }
      editor_.copy(state, on_copy.inputs[slot]);
      op = std::move(on_copy);
    }
    editor_.append(std::move(op));
  }

  void keep_rows(SeriesId id) {
    const Series& series = form_.series[id];
    Holders& holders = holders_[id];
    if (series.delay != 0) {
      const std::int32_t rows = count_of(series.top.rows);
      holders.tops = editor_.keep(
          kNoTensor, holders.top, rows, rows,
          editor_.add_like(holders.whole, (series.delay + 1) * rows, "[tops of later windows]"));
    }
    if (series.history == 0) return;
    const RowRange head = common(series.held, {0, series.steady.first});
    const RowRange bottom = common(series.held, {series.steady.end, series.rows});
    const TensorId top = head.empty() ? kNoTensor : top_rows(id, head, 0);
    const std::int32_t rows = std::max(series.history, count_of(series.held));
    holders.state = editor_.keep(top, holders.fresh, series.shift, series.shift + count_of(bottom),
                                 editor_.add_like(holders.whole, rows, "[kept]"));
  }

  TensorId whole_of(SeriesId id) {
    return holders_[id].fresh == kNoTensor && holders_[id].top == kNoTensor
               ? id
               : rows_of(id, {0, form_.series[id].rows}, 0);
  }

  /// Returns a tensor with these rows of the window that is the latest in `lead` runs.
  TensorId rows_of(SeriesId id, RowRange rows, std::int32_t lead) {
    const auto [known, is_new] = known_.try_emplace({id, rows.first, rows.end, lead});
    if (is_new) known->second = assemble(id, rows, lead);
    return known->second;
  }

  TensorId assemble(SeriesId id, RowRange rows, std::int32_t lead) {
    const Series& series = form_.series[id];
    if (!series.is_kept) return fresh_rows(id, rows.first, rows);
    if (lead == 0 && are_same(rows, series.held)) return holders_[id].state;
    std::vector<TensorId> parts;
    if (const RowRange top = common(rows, {0, series.steady.first}); !top.empty())
      parts.push_back(top_rows(id, top, lead));
    RowRange rest = common(rows, {series.steady.first, series.rows});
    if (rest.end > series.steady.end) {
      const std::int32_t newest = std::max(rest.first, series.steady.end - series.shift);
      if (rest.first < newest) parts.push_back(steady_rows(id, {rest.first, newest}, 0));
      parts.push_back(fresh_rows(id, newest, {newest, rest.end}));
    } else if (!rest.empty()) {
      parts.push_back(steady_rows(id, rest, lead));
    }
    return joined(parts, id, rows);
  }

  TensorId top_rows(SeriesId id, RowRange rows, std::int32_t lead) {
    const Series& series = form_.series[id];
    const std::int32_t first = rows.first - series.top.rows.first;
    const std::int32_t age = series.delay == 0 ? 0 : series.lead - lead;
    if (age == 0) return cut(holders_[id].top, first, id, rows);
    return cut(holders_[id].tops, (series.delay - age) * count_of(series.top.rows) + first, id,
               rows);
  }

  /// They stand for `rows`, and start at row `first` of the latest window.
  TensorId fresh_rows(SeriesId id, std::int32_t first, RowRange rows) {
    return cut(holders_[id].fresh, first - form_.series[id].fresh.rows.first, id, rows);
  }

  TensorId steady_rows(SeriesId id, RowRange rows, std::int32_t lead) {
    const Series& series = form_.series[id];
    const auto oldest = static_cast<std::int32_t>(series.made_after(rows.first, lead));
    if (oldest < series.shift) return fresh_rows(id, series.steady.end - 1 - oldest, rows);
    const std::int32_t last =
        count_of(common(series.held, {0, series.steady.first})) + series.history - 1;
    if (oldest - series.made_after(rows.end - 1, lead) == count_of(rows) - 1)
      return cut(holders_[id].state, last - oldest, id, rows);
    std::vector<std::int64_t> places;
    for (std::int32_t row = rows.first; row < rows.end; ++row)
      places.push_back(last - series.made_after(row, lead));
    return editor_.gather(holders_[id].state, places, tensor_for(id, rows));
  }

  /// Returns the rows of `source` from `first` on, which are these of the series.
  TensorId cut(TensorId source, std::int32_t first, SeriesId id, RowRange rows) {
    if (editor_.axis_of(source) == kNoAxis || editor_.rows_of(source) == count_of(rows))
      return source;
    return editor_.slice(source, first, tensor_for(id, rows));
  }

  TensorId joined(const std::vector<TensorId>& parts, SeriesId id, RowRange rows) {
    if (parts.size() > 1) return editor_.join(parts, tensor_for(id, rows));
    return parts.empty() ? kNoTensor : parts.front();
  }

  /// All rows are the model's own tensor.
  TensorId tensor_for(SeriesId id, RowRange rows) {
    return count_of(rows) == form_.series[id].rows ? holders_[id].whole : part_for(id, rows);
  }

  TensorId part_for(SeriesId id, RowRange rows) {
    return editor_.add_like(holders_[id].whole, count_of(rows),
                            cat("[rows ", rows.first, ":", rows.end, "]"));
  }

  RowEditor editor_;
  const SlidingModel& model_;
  const Form& form_;
  const RewriteSettings& settings_;
  std::vector<Holders> holders_;
  std::map<std::tuple<SeriesId, std::int32_t, std::int32_t, std::int32_t>, TensorId> known_;
};

}  // namespace

std::vector<std::int32_t> write_hop(Graph& graph, const SlidingModel& model, const Form& form,
                                    const RewriteSettings& settings) {
  Subgraph& subgraph = graph.subgraphs[settings.entry];
  std::vector<std::int32_t> axes = model.timing.axes;
  subgraph.operators.clear();
  const std::vector<TensorId> outputs = HopWriter(subgraph, axes, model, form, settings).write();
  // An input that is also an output is now two tensors.
  for (Signature& signature : graph.signatures) {
    if (signature.subgraph != settings.entry) continue;
    for (SignatureTensor& named : signature.outputs) {
      const auto given = std::ranges::find(subgraph.outputs, named.tensor);
      if (given != subgraph.outputs.end()) named.tensor = outputs[given - subgraph.outputs.begin()];
    }
  }
  subgraph.outputs = outputs;
  axes.resize(subgraph.tensors.size(), kNoAxis);
  return axes;
}

}  // namespace toolkit::hops
