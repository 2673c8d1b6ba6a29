// From a model to its workload: shapes, rewriting and kernel choice.
#pragma once

#include "core/driver/make_workload.hpp"
#include "core/driver/rewrite_settings.hpp"
#include "core/rewrite/edge_notes.hpp"

namespace toolkit {

/// Such a model was planned for the tensors and the order that it has.
bool pins_offsets(const ModelFile& model);

/// Clears `rewrite`, and the rules for the model's edges, which need it.
Rules without_rewriting(Rules rules);

/// The reference kernels throw for shapes and options that contradict their operator. A plugin of
/// the device, or a runtime's table of kernels, may not look.
void check_with_reference(const Graph& graph, const Targets& targets, OperatorRef ref);

/// make_workload, on a changed form of the model. It keeps the model's fingerprint.
Workload workload_after(const ModelFile& model, Rewritten changed, const Target& device,
                        const Rules& rules);

/// This is the model with its inferred shapes, as the rules rewrite it.
struct PreparedModel {
  Rewritten model;
  EdgeNotes notes;
};

PreparedModel prepare_model(const ModelFile& model, const Targets& targets, const Rules& rules,
                            const PassNames& passes = {});
Workload prepared_workload(const ModelFile& model, PreparedModel prepared, const Target& device,
                           const Rules& rules);

/// Takes both of those steps.
Workload prepare_workload(const ModelFile& model, const Targets& targets, const Rules& rules,
                          const PassNames& passes = {});

/// Also refuses what the runtime cannot allocate. A refusal says so if rewriting would lift it.
Workload prepare_or_advise(const ModelFile& model, const Targets& targets, const Rules& rules);

}  // namespace toolkit
