// What the runtime that executes a plan lets it do. core/runtimes has the value for each runtime.
#pragma once

#include <cstdint>
#include <string_view>

namespace toolkit {

/// The defaults are those of Toolkit's own executor and of emitted C.
struct RuntimeRules {
  const char* name = "native";  // Plugins are told this.

  // What it runs.
  /// It takes any graph that rewriting makes, and not only one that a model file can hold.
  bool takes_any_graph = true;
  bool takes_any_entry = true;  // Otherwise it runs subgraph 0.
  bool converts_layouts = true;
  bool tiles = true;
  /// It starts devices, waits for their calls, and has operands in the memories that they need.
  bool drives_devices = true;
  bool skips_unused_operators = false;
  /// It computes shapes as it runs, and so takes shape arithmetic and outputs with spare rows.
  bool resizes_tensors = false;
  bool prepares_every_subgraph = false;

  // Where buffers may lie.
  /// Every buffer's size and offset is a multiple of this, whatever the profile says; 0 is no rule.
  std::uint32_t granule = 0;
  std::uint64_t most_bytes = UINT64_MAX;  // No tensor and no arena may be larger.
  bool spreads_over_memories = true;
  bool can_access_aligned_only = true;
  bool shares = true;               // An output may take its input's address.
  bool overlaps_by_default = true;  // Otherwise its kernels may not be the ones that were asked.
  bool nests = true;                // The parts of a join or a split may live inside the whole.
  /// A loop's subgraphs may work in its outputs, and those may take the bytes of its inputs.
  bool shares_loop_values = true;
  bool takes_callers_memory = true;  // Inputs and scratch may lie outside the arena.
  bool splits_arenas = false;        // Inputs and outputs may have arenas of their own.

  // What the plan's memory holds.
  enum class Constants { on_request, never, always };
  Constants constants_in_arena = Constants::on_request;
  bool state_in_arena = false;  // Otherwise variables follow the arena.
  /// Otherwise whatever the firmware has after the arena takes the kernels' over-reads.
  bool holds_over_reads = true;
  bool allocates_unused_tensors = false;
  bool holds_kernel_state = false;  // Its bookkeeping counts what kernels keep, and no plan does.
  /// Tensors that its plans cannot mention all fall on one address, and count as pinned there.
  bool pins_what_it_cannot_place = false;

  bool operator==(const RuntimeRules& other) const { return std::string_view(name) == other.name; }
};

}  // namespace toolkit
