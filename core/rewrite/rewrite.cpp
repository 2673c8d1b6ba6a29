#include "core/rewrite/rewrite.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/channels/dead_channels.hpp"
#include "core/passes/passes.hpp"
#include "core/rewrite/custom_operators.hpp"
#include "core/rewrite/embeddings.hpp"
#include "core/sequences/loop_passes.hpp"
#include "core/stages/stages.hpp"

namespace toolkit {
namespace {

struct NamedPass {
  const char* what;
  Pass* run;
};

constexpr const char* kOrphans = "unused tensors removed";
constexpr const char* kDead = "dead operators removed";
constexpr const char* kDeadChannels = "dead channels removed";
constexpr const char* kFusedChange = "activations fused";
constexpr const char* kDuplicates = "duplicate constants merged";

constexpr NamedPass kCleanUp[] = {
    {kDead, remove_dead_operators},
    {"dequantisations folded into detection", fold_dequantize_into_detection},
    {"embeddings kept quantised", keep_embeddings_quantized},
    {"constant operators folded", fold_constants},
    {"reshapes merged or removed", merge_reshapes},
    {"transposes merged, removed or made views", merge_transposes},
    {"operators moved across transposes", move_transposes},
    {"dilated convolutions restored", fold_dilations},
    {"slices of whole tensors removed", remove_whole_slices},
    {"splits made slices", slice_splits},
    {"pads folded into convolutions", fold_pads},
    {kFusedChange, fuse_activations},
    {"operators moved behind max pools", advance_max_pools},
    {"reshapes before dense layers removed", bypass_flattening},
    {kDuplicates, merge_constants},
};

constexpr std::pair<const char*, LoopPass*> kLoopPasses[] = {
    {"constants moved into loops", sink_constant},
    {"loop values kept quantised", carry_quantized},
    {"sequences cut to their last item", keep_last_item},
    {"initial values of loops filled in", fill_initial_value},
};

/// One pass can open the way for another. Real models need two or three rounds.
constexpr std::size_t kMostRounds = 12;

struct TensorBytes {
  std::int64_t activations = 0;
  std::int64_t weights = 0;
};

TensorBytes tensor_bytes(const Graph& graph) {
  TensorBytes total;
  std::unordered_set<const std::uint8_t*> stored;  // Constants may share their bytes.
  for (const Subgraph& subgraph : graph.subgraphs) {
    const auto add_weights = [&](const std::vector<TensorId>& ids) {
      for (const TensorId id : ids) {
        if (id != kNoTensor && stored.insert(subgraph.tensors[id].data.data()).second) {
          total.weights += std::ssize(subgraph.tensors[id].data);
        }
      }
    };
    add_weights(subgraph.outputs);
    for (const Operator& op : subgraph.operators) {
      add_weights(op.inputs);
      for (const TensorId id : op.outputs) {
        total.activations += static_cast<std::int64_t>(subgraph.tensors[id].size());
      }
    }
  }
  return total;
}

std::size_t run_everywhere(Rewritten& state, const NamedPass& pass,
                           const RewriteSettings& settings) {
  return record_changes(state, pass.what, [&](Graph& graph) {
    std::size_t count = 0;
    for (Subgraph& subgraph : graph.subgraphs) {
      Editor editor(subgraph);
      count += pass.run(editor, settings);
    }
    return count;
  });
}

/// Calls `run` on each pass in turn, until none changes anything.
template <class Run>
void to_fixed_point(const std::vector<NamedPass>& passes, Run run) {
  const std::size_t count = passes.size();
  std::size_t idle = 0;
  for (std::size_t turn = 0; turn < kMostRounds * count && idle < count; ++turn) {
    idle = run(passes[turn % count]) ? 0 : idle + 1;
  }
}

bool may_run(const char* pass, const PassNames& names) {
  return !names || std::ranges::count(*names, pass) != 0;
}

struct Price {
  Price(const Graph& graph, const RewriteSettings& settings)
      : peak(settings.peak(graph)), cost(settings.cost ? settings.cost(graph) : 0) {}

  bool is_above(const Price& other) const { return peak > other.peak || cost > other.cost; }

  std::uint64_t peak;
  std::uint64_t cost;
};

Rewritten clean_up(Rewritten state, const RewriteSettings& settings, const PassNames& names) {
  std::vector<NamedPass> passes;
  for (const NamedPass& pass : kCleanUp) {
    if (may_run(pass.what, names)) passes.push_back(pass);
  }
  Rewritten all = state;
  std::size_t count = 0;
  to_fixed_point(passes, [&](const NamedPass& pass) {
    const std::size_t made = run_everywhere(all, pass, settings);
    count += made;
    return made != 0;
  });
  if (!settings.peak || count == 0) return all;
  Price price(state.graph, settings);
  if (!Price(all.graph, settings).is_above(price)) return all;

  std::set<Pass*> refused;
  to_fixed_point(passes, [&](const NamedPass& pass) {
    if (refused.contains(pass.run)) return false;
    Rewritten next = state;
    if (run_everywhere(next, pass, settings) == 0) return false;
    const Price next_price(next.graph, settings);
    if (next_price.is_above(price)) {
      refused.insert(pass.run);
      return false;
    }
    price = next_price;
    state = std::move(next);
    return true;
  });
  return state;
}

/// Each pass needs the constants that the one before leaves to be folded.
Rewritten lighten_loops(Rewritten state, const RewriteSettings& settings, const PassNames& names) {
  if (state.graph.subgraphs.size() == 1) return state;
  for (const auto& pass : kLoopPasses) {
    if (!may_run(pass.first, names)) continue;
    Rewritten next = state;
    const auto edit = [&](Graph& graph) { return edit_loop_values(graph, pass.second); };
    if (record_changes(next, pass.first, edit) == 0) continue;
    next = clean_up(std::move(next), settings, names);
    if (!settings.peak || settings.peak(next.graph) <= settings.peak(state.graph))
      state = std::move(next);
  }
  return state;
}

void run_on_entry(Rewritten& state, const NamedPass& pass, const RewriteSettings& settings) {
  record_changes(state, pass.what, [&](Graph& graph) {
    Editor editor(graph.subgraphs[settings.entry]);
    return pass.run(editor, settings);
  });
}

std::vector<bool> edges_to_turn(Subgraph& entry) {
  const std::set<TensorId> edges = channels_first_edges(Editor(entry));
  std::vector<bool> turned;
  for (const auto* side : {&entry.inputs, &entry.outputs}) {
    for (const TensorId id : *side) turned.push_back(edges.contains(id));
  }
  return turned;
}

bool relies_on_sizes(const Change& change) {
  return change.what != kOrphans && change.what != kDead && change.what != kFusedChange &&
         change.what != kDuplicates;
}

std::size_t clear_signatures(Graph& graph) {
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    for (Tensor& tensor : subgraph.tensors) {
      if (!tensor.is_dynamic()) continue;
      tensor.shape_signature.clear();
      ++count;
    }
  }
  return count;
}

}  // namespace

std::size_t record_changes(Rewritten& state, const std::string& what,
                           const std::function<std::size_t(Graph&)>& edit) {
  const TensorBytes before = tensor_bytes(state.graph);
  const std::size_t count = edit(state.graph);
  if (count == 0) return 0;
  const TensorBytes after = tensor_bytes(state.graph);
  auto change = std::ranges::find(state.changes, what, &Change::what);
  if (change == state.changes.end()) change = state.changes.insert(change, {what});
  change->count += count;
  change->activation_bytes_saved += before.activations - after.activations;
  change->weights_bytes_saved += before.weights - after.weights;
  return count;
}

void fix_dynamic_shapes(Rewritten& state) {
  record_changes(state, "dynamic shapes fixed", clear_signatures);
}

Rewritten rewrite(Rewritten state, const RewriteSettings& settings, const PassNames& passes) {
  record_changes(state, kOrphans, remove_unused_tensors);
  if (settings.logits) run_on_entry(state, {kSoftmaxChange, remove_final_softmax}, settings);
  if (settings.int8_edges) run_on_entry(state, {kEdgeTypeChange, make_edges_int8}, settings);
  if (settings.channels_last_edges) {
    state.turned_edges = edges_to_turn(state.graph.subgraphs[settings.entry]);
    run_on_entry(state, {"edges made channels-last", make_edges_channels_last}, settings);
  }
  state = clean_up(std::move(state), settings, passes);
  state = lighten_loops(std::move(state), settings, passes);
  // Those passes may have brought a conversion to an edge, such as one from inside a loop.
  if (settings.int8_edges) run_on_entry(state, {kEdgeTypeChange, make_edges_int8}, settings);
  if (settings.time_as_rows) {
    run_on_entry(state, {"operators turned so that time is the rows", make_time_the_rows},
                 settings);
    state = clean_up(std::move(state), settings, passes);
  }
  if (settings.native && may_run(kDeadChannels, passes)) {
    record_changes(state, kDeadChannels, [&](Graph& graph) {
      std::size_t count = 0;
      for (Subgraph& subgraph : graph.subgraphs) count += remove_dead_channels(subgraph, settings);
      return count;
    });
  }
  remove_unused_tensors(state.graph);
  if (!settings.native && std::ranges::any_of(state.changes, relies_on_sizes)) {
    fix_dynamic_shapes(state);
  }
  return state;
}

}  // namespace toolkit
