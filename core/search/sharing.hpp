// This finds which tensors may share bytes, as far as the kernels and the runtime allow.
#pragma once

#include <vector>

#include "core/lower/lower.hpp"
#include "core/pack/problem.hpp"

namespace toolkit {

/// This is a way for an operator's output to take the bytes of an input that nothing reads later.
struct Reuse {
  enum class Kind {
    in_place,  // The output lies at the same address.
    overlap,   // The output lies at least `distance` lower.
    carry,     // So does a loop's output, and several of them can.
    join,      // The input lies `distance` into the output.
    split,     // The output lies `distance` into the input.
  };
  Kind kind;
  TensorId input;
  TensorId output;
  std::uint64_t distance = 0;
  std::uint64_t saved_bytes = 0;
};

/// This is what may be shared within one subgraph, in any order.
struct SharingOptions {
  std::vector<TensorId> storage;  // It has for each tensor the one that it is a view of, or itself.
  std::vector<std::vector<Reuse>> reuses;  // They are indexed by operator.
};

/// The result is indexed by subgraph. `program` may be for any order.
std::vector<SharingOptions> find_sharing_options(const Workload& workload, const Program& program);

/// Indices are those of the program's buffers.
struct Sharing {
  std::vector<pack::Tie> ties;
  std::vector<pack::Overlap> overlaps;
  std::vector<pack::Tie> views;  // These are among the ties. No plan can do without them.
};

/// Ties are rigid, so fewer of them can pack better. Views always share.
enum class Rigidity {
  every_tie,
  no_parts,
  views_only,
  /// This gives no plan, but a relaxation for bounds: an output in place may lie anywhere below its
  /// input.
  relaxed,
};

/// Returns the sharing that the schedule's order permits.
Sharing choose_sharing(const Workload& workload, const Lowering& lowering,
                       const std::vector<SharingOptions>& options, Rigidity rigidity);

/// Tied buffers lie in one memory. This drops the ties that would leave them none to agree on;
/// with `only_alike`, all between buffers whose kernels allow different memories.
Sharing within_memories(const Program& program, Sharing sharing, bool only_alike);

}  // namespace toolkit
