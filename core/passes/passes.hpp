// Each pass has a file of its own, and returns how many changes it made.
#pragma once

#include "core/edit/editor.hpp"
#include "core/passes/settings.hpp"

namespace toolkit {

using Pass = std::size_t(Editor& editor, const RewriteSettings& settings);

Pass fold_constants;
Pass remove_dead_operators;
Pass merge_transposes;
Pass move_transposes;
Pass merge_reshapes;
Pass fold_pads;
Pass fuse_activations;
Pass advance_max_pools;
Pass bypass_flattening;
Pass merge_constants;

/// These run only on the entry, and on request: they change what the caller gives or gets.
Pass make_edges_channels_last;
Pass make_edges_int8;
Pass remove_final_softmax;

/// Returns the inputs and outputs that `make_edges_channels_last` would change.
std::set<TensorId> channels_first_edges(const Editor& editor);

/// Joins a TRANSPOSE with the one before it, and makes a view of it if no byte moves.
bool merge_transpose(Editor& editor, const RewriteSettings& settings, OperatorId id);

/// Returns whether output 0 is input 0 under another shape, which is known ahead.
bool is_plain_view(const Subgraph& subgraph, const Operator& op);
/// Removes an operator whose output has the bytes of `source`, or leaves a RESHAPE.
bool replace_with_view(Editor& editor, const RewriteSettings& settings, OperatorId id,
                       TensorId source);

/// Puts these operators, in their order, in the place of one. The last takes its id.
void replace_with_all(Editor& editor, OperatorId id, std::vector<Operator> operators);

/// Returns whether `changed` may stand in for `original`: it stays with its plugin, if it had one.
bool keeps_runner(const Editor& editor, const RewriteSettings& settings, const Operator& original,
                  const Operator& changed);
/// Returns whether a new operator has a kernel.
bool has_runner(const Editor& editor, const RewriteSettings& settings, const Operator& op);

}  // namespace toolkit
