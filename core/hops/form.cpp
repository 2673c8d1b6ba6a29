#include "core/hops/form.hpp"

#include <numeric>

#include "core/recompute/window_padding.hpp"

namespace toolkit::hops {
namespace {

std::int32_t clamped(std::int64_t row, std::int32_t rows) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(row, 0, rows));
}

RowRange hull(RowRange a, RowRange b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.first, b.first), std::max(a.end, b.end)};
}

RowRange used_within(const Series& series, RowRange rows) {
  RowRange all;
  for (const RowUse& use : series.uses) all = hull(all, common(use.rows, rows));
  return all.empty() ? RowRange{} : all;
}

bool slides_its_window(const SlidingModel& model, OperatorId id) {
  return model.subgraph.operators[id].kind().access == Access::window &&
         model.timing.maps[id]->axis != 0;
}

class FormMaker {
 public:
  FormMaker(const SlidingModel& model, const Hop& hop, Keeping keeping)
      : model_(model), subgraph_(model.subgraph), timing_(model.timing), hop_(hop) {
    form_.keeping = keeping;
    form_.series.resize(subgraph_.tensors.size() + subgraph_.operators.size());
    form_.folds.resize(subgraph_.operators.size());
    form_.stops.resize(subgraph_.operators.size());
  }

  /// Steadiness passes forward through the model, and the need for rows backward.
  Form make() && {
    for (TensorId id = 0; id < std::ssize(subgraph_.tensors); ++id) {
      if (timing_.axes[id] == kNoAxis) continue;
      Series& series = form_.series[id];
      series.rows = subgraph_.tensors[id].shape[timing_.axes[id]];
      series.row_bytes = subgraph_.tensors[id].size() / series.rows;
    }
    for (const TensorId input : subgraph_.inputs) {
      Series& series = form_.series[input];
      series.shift = series.rows / hop_.window_frames * hop_.frames;
      series.is_kept = series.shift < series.rows;
      if (series.is_kept) series.steady = {0, series.rows};
      series.fresh.rows = {series.rows - series.shift, series.rows};
    }
    const auto count = static_cast<OperatorId>(subgraph_.operators.size());
    for (OperatorId id = 0; id < count; ++id) form_.stops[id] = find_steady_rows(id);
    for (const TensorId output : subgraph_.outputs) use_whole(output, true);
    for (OperatorId id = count; id-- > 0;) find_pieces(id);
    return std::move(form_);
  }

 private:
  Stop find_steady_rows(OperatorId id) {
    const Operator& op = subgraph_.operators[id];
    const auto is_steady = [&](TensorId input) {
      return input != kNoTensor && !form_.series[input].steady.empty();
    };
    if (std::ranges::none_of(op.inputs, is_steady)) return Stop::none;
    const bool may_keep = id < form_.keeping.depth;
    if (may_keep && timing_.folds[id] && cut_fold(id)) return Stop::none;
    if (!timing_.maps[id]) return Stop::reads_whole_window;
    if (timing_.axes[op.outputs[0]] == kNoAxis) return Stop::none;
    if (!may_keep) return Stop::depth;

    const TimeMap& map = *timing_.maps[id];
    const Series& first = form_.series[op.inputs[map.slots[0]]];
    RowRange steady = first.steady;
    std::int64_t phases = 1;
    for (const std::size_t slot : map.slots) {
      const Series& input = form_.series[op.inputs[slot]];
      if (input.steady.empty()) return Stop::none;  // An earlier operator is the cause.
      if (std::int64_t{input.shift} * first.phases != std::int64_t{first.shift} * input.phases)
        return Stop::reads_whole_window;
      steady = common(steady, input.steady);
      phases = std::lcm(phases, input.phases);
    }
    const std::int64_t moved = phases / first.phases * first.shift;
    const std::int64_t periods = map.stride / std::gcd(moved, map.stride);
    const std::int64_t shift = moved * periods / map.stride;
    Series& output = form_.series[op.outputs[0]];
    const RowRange rows{
        clamped((steady.first + map.before + map.stride - 1) / map.stride, output.rows),
        clamped((steady.end + map.before - map.span + map.stride) / map.stride, output.rows)};
    if (count_of(rows) <= shift)
      return periods > 1 && count_of(rows) > 1 ? Stop::stride : Stop::padding;
    if (periods > 1 && !form_.keeping.phases) return Stop::stride;
    output.steady = rows;
    output.shift = static_cast<std::int32_t>(shift);
    output.phases = static_cast<std::int32_t>(phases * periods);
    return Stop::none;
  }

  /// Returns false if the rows themselves are no larger than their results.
  bool cut_fold(OperatorId id) {
    constexpr std::int64_t kMostBytesInShortSum = 256;
    const Fold& fold = *timing_.folds[id];
    const TensorId from = subgraph_.operators[id].inputs[0];
    const Tensor& tensor = subgraph_.tensors[from];
    const Series& input = form_.series[from];
    const RowRange steady = common(input.steady, {0, fold.rows});
    const std::int32_t hops = count_of(steady) / input.shift;
    if (hops < 2) return false;

    FoldParts parts{{0}, tensor.type};
    for (std::int32_t left = hops; left >= 0; --left)
      parts.bounds.push_back(steady.end - left * input.shift);
    parts.bounds.push_back(fold.rows);
    const std::int32_t tops = parts.bounds[1] != 0 ? 1 : 0;
    const std::int64_t tallest = std::max({parts.bounds[1], input.shift, fold.rows - steady.end});
    parts.bounds.erase(std::ranges::unique(parts.bounds).begin(), parts.bounds.end());
    const std::int64_t in_row =
        elements_in(tensor.shape, fold.first_axis, fold.last_axis + 1) / input.rows;
    if (!fold.extreme) {
      const bool is_short =
          tensor.type == ElementType::int8 && tallest * in_row <= kMostBytesInShortSum;
      parts.type = is_short ? ElementType::int16 : ElementType::int32;
    }
    const std::uint64_t bytes =
        tensor.elements() / input.rows / in_row * traits_of(parts.type).block_bytes;
    if (bytes >= input.shift * input.row_bytes) return false;

    form_.series[form_.parts_of(id)] = {.rows = static_cast<std::int32_t>(parts.bounds.size() - 1),
                                        .row_bytes = bytes,
                                        .steady = {tops, tops + hops},
                                        .shift = 1,
                                        .phases = input.phases};
    form_.folds[id] = std::move(parts);
    return true;
  }

  void use_whole(SeriesId id, bool is_output = false) {
    Series& series = form_.series[id];
    series.uses.push_back({.rows = {0, series.rows}, .is_output = is_output});
  }

  static void choose_rows(Series& series) {
    const auto is_by_top = [](const RowUse& use) { return use.by_top_of != kNoSeries; };
    series.is_kept = std::ranges::any_of(series.uses, is_by_top) ||
                     count_of(used_within(series, series.steady)) > series.shift;
    if (!series.is_kept) {
      series.fresh.rows = used_within(series, {0, series.rows});
      return;
    }
    const RowRange newest{series.steady.end - series.shift, series.steady.end};
    series.top.rows = used_within(series, {0, series.steady.first});
    series.fresh.rows = used_within(series, {newest.first, series.rows});
    const auto looks_back = [&](const RowUse& use) {
      const RowRange steady = common(use.rows, series.steady);
      return !steady.empty() && (is_by_top(use) || steady.first < newest.first);
    };
    if (std::ranges::any_of(series.uses, looks_back))
      series.fresh.rows = hull(newest, series.fresh.rows);
  }

  void find_pieces(OperatorId id) {
    const Operator& op = subgraph_.operators[id];
    if (!form_.folds[id].bounds.empty()) return find_parts(id);
    if (!timing_.maps[id]) {
      for (const TensorId input : op.inputs) {
        if (input != kNoTensor) use_whole(input);
      }
      if (!op.outputs.empty()) form_.work += work_of_whole(op);
      return;
    }
    Series& output = form_.series[op.outputs[0]];
    choose_rows(output);
    for (Piece* piece : {&output.top, &output.fresh}) {
      if (piece->rows.empty()) continue;
      find_reads(id, *piece);
      form_.work += work_of_whole(op) / output.rows * count_of(piece->made);
      if (piece->read.empty()) continue;
      for (const std::size_t slot : timing_.maps[id]->slots) {
        form_.series[op.inputs[slot]].uses.push_back(
            {piece->read, piece == &output.top ? op.outputs[0] : kNoSeries});
      }
    }
  }

  void find_parts(OperatorId id) {
    const SeriesId own = form_.parts_of(id);
    Series& parts = form_.series[own];
    Series& input = form_.series[subgraph_.operators[id].inputs[0]];
    const std::vector<std::int32_t>& bounds = form_.folds[id].bounds;
    use_whole(own);
    choose_rows(parts);
    form_.work += parts.rows * parts.row_bytes;
    for (Piece* piece : {&parts.top, &parts.fresh}) {
      piece->made = piece->rows;
      piece->read = {bounds[piece->rows.first], bounds[piece->rows.end]};
      form_.work += count_of(piece->read) * input.row_bytes;
      for (std::int32_t part = piece->rows.first; part < piece->rows.end; ++part)
        input.uses.push_back(
            {{bounds[part], bounds[part + 1]}, piece == &parts.top ? own : kNoSeries});
    }
  }

  void find_reads(OperatorId id, Piece& piece) const {
    const Operator& op = subgraph_.operators[id];
    const TimeMap& map = *timing_.maps[id];
    const Series& input = form_.series[op.inputs[map.slots[0]]];
    piece.made = piece.rows;
    // To leave out the last rows of a tensor that is made whole could take a copy.
    if (count_of(piece.rows) == form_.series[op.outputs[0]].rows && input.steady.empty() &&
        slides_its_window(model_, id)) {
      piece.read = {0, input.rows};
      return;
    }
    piece.read = {clamped(piece.rows.first * map.stride - map.before, input.rows),
                  clamped((piece.rows.end - 1) * map.stride - map.before + map.span, input.rows)};
    if (!slides_its_window(model_, id) || model_.pads_explicitly[id] ||
        padded_for(model_, id, piece))
      return;
    // SAME padding stays as it is if the input loses whole strides at either end.
    const auto stride = static_cast<std::int32_t>(map.stride);
    piece.read = {piece.read.first / stride * stride,
                  input.rows - (input.rows - piece.read.end) / stride * stride};
    piece.made = {piece.read.first / stride, (piece.read.end - 1) / stride + 1};
  }

  std::uint64_t work_of_whole(const Operator& op) const {
    if (op.kind().access == Access::view) return 0;
    std::uint64_t elements = subgraph_.tensors[op.outputs[0]].elements();
    if (!op.inputs.empty() && op.inputs[0] != kNoTensor)
      elements = std::max(elements, subgraph_.tensors[op.inputs[0]].elements());
    return std::max(count_macs(subgraph_, op), elements);
  }

  const SlidingModel& model_;
  const Subgraph& subgraph_;
  const Timing& timing_;
  const Hop& hop_;
  Form form_;
};

}  // namespace

Form form_of(const SlidingModel& model, const Hop& hop, Keeping keeping) {
  return FormMaker(model, hop, keeping).make();
}

std::optional<Operator> padded_for(const SlidingModel& model, OperatorId id, const Piece& piece) {
  Operator op = model.subgraph.operators[id];
  if (!slides_its_window(model, id)) return op;
  Window window = window_of(model.subgraph, op);
  WindowAxis& axis = model.timing.maps[id]->axis == 1 ? window.rows : window.columns;
  if (count_of(piece.read) == axis.input && count_of(piece.made) == axis.output) return op;
  axis.padding += piece.read.first - piece.made.first * axis.stride;
  axis.input = count_of(piece.read);
  axis.output = count_of(piece.made);
  set_window(op, window);
  if (op.options.integer("padding") == kExplicitPadding && !model.pads_explicitly[id]) return {};
  return op;
}

}  // namespace toolkit::hops
