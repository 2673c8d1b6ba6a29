// ONE's runtimes read their plan from a table in a .circle file.
#include "core/edit/editor.hpp"
#include "core/formats/luci_nodes.hpp"
#include "core/passes/passes.hpp"
#include "core/runtimes/one_demands.hpp"
#include "core/runtimes/one_plan.hpp"
#include "core/runtimes/runtime.hpp"

namespace toolkit {
namespace {

/// ONE's table has no entry for such a node, so its runtimes would write it over the arena's start.
std::size_t drop_unreachable_nodes(Graph& graph, const RewriteSettings& settings) {
  const auto unreachable = [&] { return luci_graph(graph.subgraphs.front()).unreachable.size(); };
  const std::size_t before = unreachable();
  if (before == 0) return 0;
  const Graph whole = graph;
  {
    Editor editor(graph.subgraphs.front());
    remove_dead_operators(editor, settings);
  }
  remove_unused_tensors(graph);
  const std::size_t dropped = before - unreachable();
  if (dropped == 0) graph = whole;
  return dropped;
}

void mend_for_luci(Rewritten& state, const ModelFile& /*model*/, const RewriteSettings& settings,
                   bool as_stored) {
  if (as_stored) return;
  record_changes(state, "unused operators and constants dropped",
                 [&](Graph& graph) { return drop_unreachable_nodes(graph, settings); });
}

/// onert-micro trains by an entry of the metadata, which a rebuilt file would lose.
void mend_for_onert_micro(Rewritten& state, const ModelFile& model, const RewriteSettings& settings,
                          bool as_stored) {
  if (model.find_metadata("CIRCLE_TRAINING") == nullptr) {
    mend_for_luci(state, model, settings, as_stored);
  }
}

Metadata execution_plan_table(const Plan& plan) {
  return encode_one_plan_table(one_plan_table(plan));
}

/// The table has no key for what is pinned, for state beside the arena, or for another subgraph.
void pass_over_what_has_no_key(const Workload& /*workload*/, const StoredPlan& /*stored*/,
                               Lowering& lowering, std::vector<PlacedBy>& placed_by,
                               Placement& /*placement*/) {
  for (BufferIndex index = 0; index < placed_by.size(); ++index) {
    const Buffer& buffer = lowering.program.buffers[index];
    const bool is_beside = buffer.role == Role::state && !buffer.in_arena;
    if (buffer.pinned || is_beside || buffer.id.subgraph != 0) placed_by[index] = PlacedBy::runtime;
  }
}

constexpr Runtime one_runtime(const char* name) {
  return {{.name = name,
           .takes_any_graph = false,
           .takes_any_entry = false,
           .converts_layouts = false,
           .tiles = false,
           .drives_devices = false,
           .skips_unused_operators = true,
           .resizes_tensors = true,
           .spreads_over_memories = false,
           .can_access_aligned_only = false,
           .shares = false,
           .overlaps_by_default = false,
           .nests = false,
           .shares_loop_values = false,
           .state_in_arena = true,
           .holds_over_reads = false,
           .pins_what_it_cannot_place = true},
          {.file_format = Format::circle,
           .title = name,
           .beside_arena = "outside",
           .beside_arena_note = "what the table cannot place",
           .fit = fit_to_one,
           .plan_table = execution_plan_table,
           .place_the_rest = pass_over_what_has_no_key}};
}

}  // namespace

constinit const Runtime kLuciInterpreter = [] {
  Runtime runtime = one_runtime("luci-interpreter");
  runtime.constants_in_arena = RuntimeRules::Constants::always;
  runtime.default_profile = "linux";
  runtime.mend = mend_for_luci;
  return runtime;
}();

constinit const Runtime kOnertMicro = [] {
  Runtime runtime = one_runtime("onert-micro");
  runtime.splits_arenas = true;
  runtime.mend = mend_for_onert_micro;
  return runtime;
}();

}  // namespace toolkit
