#include "core/hops/hop_plan.hpp"

#include "core/edit/editor.hpp"
#include "core/graph/geometry.hpp"
#include "core/hops/windows.hpp"

namespace toolkit::hops {

Plan plan_hop(const Rewritten& whole, SubgraphId entry, const Rules& rules,
              const HopPlanner& planner) {
  Hop hop = find_windows(whole.graph, entry, rules);
  Rewritten form = whole;
  Subgraph& subgraph = form.graph.subgraphs[entry];
  for (const Operator& op : subgraph.operators) {
    hop.whole_macs += count_macs(subgraph, op);
    hop.layers += op.kind().access == Access::view ? 0 : 1;
  }
  record_changes(form, "windows kept between hops", [&](Graph& /*graph*/) {
    Editor editor(subgraph);
    for (std::size_t i = 0; i < subgraph.inputs.size(); ++i) {
      const TensorId input = subgraph.inputs[i];
      const std::int32_t axis = hop.windows[i].axis;
      Tensor window = editor.tensor(input);
      window.name += "[kept]";
      window.is_variable = true;
      const std::int32_t rows = window.shape[axis] / hop.window_frames * hop.frames;
      const TensorId state = editor.add_tensor(std::move(window));
      editor.redirect(input, state);
      editor.tensor(input).shape[axis] = rows;
      Operator keep{.inputs = {input}, .outputs = {state}, .custom_name = "KEEP_ROWS"};
      keep.options = {{{"axis", axis}, {"shift", rows}, {"taken", rows}}};
      editor.insert_after(kNoOperator, std::move(keep));
    }
    return subgraph.inputs.size();
  });
  return planner.plan(form, hop);
}

}  // namespace toolkit::hops
