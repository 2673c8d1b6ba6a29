#include "core/recompute/forms.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/channels/channel_split.hpp"
#include "core/edit/editor.hpp"
#include "core/graph/geometry.hpp"
#include "core/passes/passes.hpp"
#include "core/recompute/repeated_rows.hpp"

namespace toolkit {
namespace {

using enum Move::Kind;

bool has_move(const Moves& moves, Move::Kind kind, const Operator& window) {
  return moves.contains({kind, window.origin.index});
}

/// A second pass may have copied the operators, or put others among them.
std::size_t split_each_run(Subgraph& subgraph, const Strips& given) {
  const OperatorId length = given.end - given.first;
  std::size_t count = 0;
  for (auto first = static_cast<OperatorId>(std::ssize(subgraph.operators)) - length; first >= 0;
       --first) {
    OperatorId same = 0;
    while (same < length && subgraph.operators[first + same].origin.index == given.first + same)
      ++same;
    if (same != length || !split_into_strips(subgraph, {first, first + length, given.count}))
      continue;
    count += given.count;
    first -= length - 1;
  }
  return count;
}

std::size_t repeat_chosen_rows(Subgraph& subgraph, const Moves& moves) {
  std::vector<RepeatedRows> chosen = find_repeated_rows(subgraph);
  std::erase_if(chosen, [&](const RepeatedRows& rows) {
    return !has_move(moves, repeated_rows, subgraph.operators[rows.chain.back()]);
  });
  repeat_rows(subgraph, chosen);
  return chosen.size();
}

std::size_t split_chosen_blocks(Graph& graph, SubgraphId entry, const Moves& moves) {
  const std::vector<Operator>& operators = graph.subgraphs[entry].operators;
  std::vector<OperatorId> depthwises;
  for (OperatorId id = 0; id < std::ssize(operators); ++id) {
    if (has_move(moves, channel_split, operators[id])) depthwises.push_back(id);
  }
  return split_by_channels(graph, entry, depthwises, kPartsOfSplit);
}

}  // namespace

Forms::Forms(Rewritten given, SubgraphId entry, InputUse inputs, std::vector<SecondPass> passes)
    : given_(std::move(given)), entry_(entry), inputs_(inputs), passes_(std::move(passes)) {
  for (Operator& op : given_.graph.subgraphs[entry].operators) {
    const Origin place{static_cast<std::int32_t>(origins_.size())};
    origins_.push_back(std::exchange(op.origin, place));
  }
}

Rewritten Forms::trial(const Moves& moves) const {
  Rewritten form = given_;
  const auto apply = [&](Move::Kind kind, const char* what, const auto& edit) {
    if (std::ranges::count(moves, kind, &Move::kind) == 0) return;
    Subgraph& entry = form.graph.subgraphs[entry_];
    const std::uint64_t before = count_macs(entry);
    if (record_changes(form, what, [&](Graph& /*graph*/) { return edit(entry); }) == 0) return;
    std::ranges::find(form.changes, what, &Change::what)->added_macs +=
        std::max(count_macs(entry), before) - before;
  };
  apply(second_pass, "tensors made again for late readers", [&](Subgraph& entry) {
    std::vector<SecondPass> chosen;
    for (const Move& move : moves) {
      if (move.kind == second_pass) chosen.push_back(passes_[move.subject]);
    }
    add_second_passes(entry, chosen, inputs_);
    return chosen.size();
  });
  apply(strips, "strips of columns", [&](Subgraph& entry) {
    std::size_t count = 0;
    for (const Move& move : moves) {
      if (move.kind == strips) count += split_each_run(entry, move.strips());
    }
    return count;
  });
  apply(repeated_rows, "expansions repeated for each window",
        [&](Subgraph& entry) { return repeat_chosen_rows(entry, moves); });
  apply(channel_split, kChannelSplitChange,
        [&](Subgraph& /*entry*/) { return split_chosen_blocks(form.graph, entry_, moves); });
  remove_unused_tensors(form.graph);
  return form;
}

Rewritten Forms::finished(const Moves& moves) const {
  Rewritten form = trial(moves);
  for (Operator& op : form.graph.subgraphs[entry_].operators) {
    if (op.origin.index >= 0) op.origin = origins_[op.origin.index];
  }
  // The copies of a block were each given their own slices of its weights.
  record_changes(form, "duplicate constants merged", [&](Graph& graph) {
    Editor editor(graph.subgraphs[entry_]);
    return merge_constants(editor, {});
  });
  remove_unused_tensors(form.graph);
  return form;
}

Moves Forms::with(Moves moves, const Move& move) const {
  std::erase_if(moves, [&](const Move& other) {
    if (other.kind != move.kind) return false;
    if (move.kind == strips) return other.subject < move.end && move.subject < other.end;
    return move.kind == second_pass &&
           passes_[other.subject].tensor == passes_[move.subject].tensor &&
           passes_[other.subject].first_late_reader == passes_[move.subject].first_late_reader;
  });
  moves.insert(move);
  return moves;
}

std::uint64_t count_macs(const Subgraph& subgraph) {
  std::uint64_t macs = 0;
  for (const Operator& op : subgraph.operators) macs = checked_add(macs, count_macs(subgraph, op));
  return macs;
}

}  // namespace toolkit
