#include "core/driver/prepare.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/channels/channel_split.hpp"
#include "core/driver/settle.hpp"
#include "core/formats/tflm_offsets.hpp"
#include "core/formats/write_model.hpp"
#include "core/graph/fingerprint.hpp"
#include "core/graph/geometry.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/shapes/operator_rules.hpp"

namespace toolkit {
namespace {

Workload runnable_workload(const ModelFile& model, const Targets& targets, const Rules& rules) {
  Workload workload = prepare_workload(model, targets, rules);
  check_runtime_can_allocate(workload);
  return workload;
}

bool runs_if_rewritten(const ModelFile& model, const Targets& targets, Rules rules) {
  rules.rewrite = true;
  try {
    const Workload workload = runnable_workload(model, targets, rules);
    if (runtime_of(workload).file_format) write_model(model, workload.graph);
    return true;
  } catch (const TargetError&) {
    return false;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

bool pins_offsets(const ModelFile& model) { return is_compiled_by_vela(model.graph); }

Rules without_rewriting(Rules rules) {
  rules.rewrite = rules.channels_last_edges = rules.logits = rules.int8_edges = false;
  return rules;
}

Workload workload_after(const ModelFile& model, Rewritten changed, const Target& device,
                        const Rules& rules) {
  if (changed.changes.empty()) return make_workload(model, device, rules);
  if (pins_offsets(model)) {
    throw TargetError("the model fixes the offsets of its tensors, so it cannot have its ",
                      changed.changes.front().what, "; compile it from a model with fixed shapes");
  }
  Workload workload = make_workload(std::move(changed.graph), device, rules);
  workload.fingerprint = fingerprint(model.graph);
  workload.changes.insert(workload.changes.begin(), changed.changes.begin(), changed.changes.end());
  return workload;
}

PreparedModel prepare_model(const ModelFile& model, const Targets& targets, const Rules& rules,
                            const PassNames& passes) {
  const char* const changes_edges = rules.flag_that_changes_edges();
  if (changes_edges != nullptr && !rules.rewrite)
    throw UsageError(changes_edges, " changes the model, so it needs --rewrite");
  if (changes_edges != nullptr && pins_offsets(model)) {
    throw InputError("it fixes the offsets of its tensors, so it cannot be rewritten");
  }
  Rewritten rewritten = settle_model(model, targets, rules);
  const SubgraphId entry = entry_of(model.graph, rules.signature);
  for (const SubgraphId id : reachable_subgraphs(rewritten.graph, entry)) {
    for (OperatorId op = 0; op < std::ssize(rewritten.graph.subgraphs[id].operators); ++op) {
      check_with_reference(rewritten.graph, targets, {id, op});
    }
  }
  if (!rules.rewrite || pins_offsets(model)) return {std::move(rewritten)};

  const Subgraph given = rewritten.graph.subgraphs[entry];
  RewriteSettings settings = rewrite_settings(model.graph, targets, rules);
  // A hop runs few operators whole, so their peak cannot judge a pass.
  if (rules.hop != 0) settings.peak = {};
  rewritten = rewrite(std::move(rewritten), settings, passes);
  if (!rules.channel_splits.empty()) {
    record_changes(rewritten, kChannelSplitChange, [&](Graph& graph) {
      return split_by_channels(graph, entry, rules.channel_splits, rules.channel_parts);
    });
  }
  EdgeNotes notes = notes_on_edges(given, rewritten, settings);
  return {std::move(rewritten), std::move(notes)};
}

Workload prepared_workload(const ModelFile& model, PreparedModel prepared, const Target& device,
                           const Rules& rules) {
  Workload workload = workload_after(model, std::move(prepared.model), device, rules);
  workload.edge_changes = std::move(prepared.notes.changes);
  std::ranges::move(prepared.notes.warnings, std::back_inserter(workload.warnings));
  return workload;
}

void check_with_reference(const Graph& graph, const Targets& targets, OperatorRef ref) {
  if (!has_spare_rows(graph.subgraphs[ref.subgraph], graph[ref])) {
    targets.reference.choose(graph, ref);
  } else if (!targets.device.runtime().resizes_tensors) {
    throw InputError(describe(graph, ref), ": its output has more rows than its input gives");
  }
}

Workload prepare_workload(const ModelFile& model, const Targets& targets, const Rules& rules,
                          const PassNames& passes) {
  return prepared_workload(model, prepare_model(model, targets, rules, passes), targets.device,
                           rules);
}

Workload prepare_or_advise(const ModelFile& model, const Targets& targets, const Rules& rules) {
  try {
    return runnable_workload(model, targets, rules);
  } catch (const TargetError& refusal) {
    if (rules.rewrite || !runs_if_rewritten(model, targets, rules)) throw;
    throw TargetError(refusal.what(), "\nWith --rewrite, the model runs under ",
                      targets.device.runtime().name, ".");
  }
}

}  // namespace toolkit
