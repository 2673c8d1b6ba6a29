#include "core/hops/hop_notes.hpp"

#include "core/base/text.hpp"
#include "core/graph/geometry.hpp"
#include "core/quant/hybrid.hpp"

namespace toolkit::hops {
namespace {

constexpr std::size_t kMostNotes = 3;

bool computes_some_rows(const SlidingModel& model, const Form& form, OperatorId id) {
  if (!form.folds[id].bounds.empty()) return true;
  if (!model.timing.maps[id]) return false;
  const Series& series = form.series[model.subgraph.operators[id].outputs[0]];
  return count_of(series.top.rows) + count_of(series.fresh.rows) < series.rows;
}

std::string reason_for(Stop stop, const Form& form, bool is_short_of_room) {
  switch (stop) {
    case Stop::padding:
      return "padding and the new frames leave none of its rows as they were";
    case Stop::stride:
      return cat("the hop is no multiple of its stride in frames",
                 form.keeping.phases ? "" : ", and only --optimize speed keeps each phase");
    case Stop::depth:
      return is_short_of_room ? "more would not fit" : "moving its rows would take longer";
    default:
      return "it does not treat all times alike";
  }
}

}  // namespace

void describe_form(const SlidingModel& model, const Form& form, bool is_short_of_room, Hop& hop) {
  const Subgraph& subgraph = model.subgraph;
  std::vector<std::pair<Stop, OperatorId>> stops;
  std::int32_t phases = 1;
  for (OperatorId id = 0; id < std::ssize(subgraph.operators); ++id) {
    const Operator& op = subgraph.operators[id];
    const bool is_kept = computes_some_rows(model, form, id);
    if (op.kind().access != Access::view) {
      ++hop.layers;
      hop.kept_layers += is_kept ? 1 : 0;
    }
    if (is_kept) phases = std::max(phases, form.series[op.outputs[0]].phases);
    if (form.stops[id] != Stop::none && !is_kept) stops.emplace_back(form.stops[id], id);
  }
  if (phases > 1) {
    hop.notes.push_back(
        cat("The hop is no multiple of a stride, so rows are kept for up to ", phases, " phases."));
  }
  for (const auto& [stop, id] : stops) {
    const Operator& op = subgraph.operators[id];
    if (hop.notes.size() == kMostNotes || op.outputs.empty()) continue;
    if (op.code == OpCode::WHILE) {
      hop.notes.emplace_back("A loop, such as a recurrent layer, runs over the whole window.");
      continue;
    }
    const Tensor& output = subgraph.tensors[op.outputs[0]];
    const bool ends_time = stop == Stop::reads_whole_window &&
                           output.elements() < subgraph.tensors[op.inputs[0]].elements();
    const std::string reason =
        stop == Stop::reads_whole_window && is_hybrid(subgraph, op)
            ? "with float inputs and integer weights, it scales by the range of the whole window"
            : reason_for(stop, form, is_short_of_room);
    hop.notes.push_back(
        ends_time ? cat(op.name(), " to ", type_and_shape(output), " reads the whole window.")
                  : cat("Each hop computes all rows from ", op.name(), " to ",
                        type_and_shape(output), " on: ", reason, "."));
  }
}

}  // namespace toolkit::hops
