// These are the plugins' answers about one operator, as values. toolkit/plugin.h defines each
// field.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/target/profile.hpp"
#include "toolkit/plugin.h"

namespace toolkit {

struct OperandNeeds {
  std::uint32_t alignment = 0;
  std::uint32_t over_read = 0;
  tk_layout layout = TK_LAYOUT_CHANNELS_LAST;
  std::uint32_t sharing = 0;
  std::uint64_t overlap_distance = 0;
  std::uint32_t flags = 0;
  tk_memories memories = 0;
  std::uint32_t channel_multiple = 0;

  bool allows(std::uint32_t share) const { return (sharing & share) != 0; }
};

struct BufferRequest {
  std::string role;
  std::uint64_t size = 0;
  std::uint32_t alignment = 0;
  std::uint32_t over_read = 0;
  std::uint64_t band_size = 0;
  std::uint64_t band_row_size = 0;
  tk_memories memories = 0;

  bool depends_on_band() const { return band_size != 0 || band_row_size != 0; }
  /// Returns what a call on so many rows needs. With 0 the operator runs whole.
  std::uint64_t size_for(std::int32_t rows) const {
    if (rows == 0 || !depends_on_band()) return size;
    return std::min(size, band_size + rows * band_row_size);
  }
};

struct Rejection {
  std::string plugin;
  std::string reason;
  bool operator==(const Rejection&) const = default;
};

/// toolkit/cost.h defines these.
struct CallCost {
  std::uint64_t cycles = 0;
  std::uint64_t call_cycles = 0;
  std::uint64_t code_bytes = 0;
  std::uint64_t stack_bytes = 0;
  std::vector<std::pair<std::string, std::uint64_t>> shared_code;
  std::uint64_t repeated_macs = 0;
};

struct KernelCost {
  CallCost whole;
  CallCost by_rows;
};

/// These are the constants that an emitted call reads, as one block that can be copied to RAM.
struct WeightBlock {
  static constexpr std::uint64_t kSmallestArray = 64;  // A smaller one stays in flash.
  static constexpr std::uint32_t kLeastAlignment = 4;

  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  std::uint32_t over_read = 0;
  /// This is the kernel's cost when it reads them there. It is null if that is no different.
  std::shared_ptr<const KernelCost> cost;
};

struct KernelChoice {
  std::string plugin;  // It is empty if no plugin runs the operator.
  std::string kernel;
  tk_rows rows = TK_ROWS_WHOLE;
  std::uint64_t accumulator_size = 0;
  std::vector<OperandNeeds> inputs;  // Each operand has one, even when the operator is unsupported.
  std::vector<OperandNeeds> outputs;
  std::vector<BufferRequest> scratch;  // They are in the order in which the kernel asks.
  std::vector<BufferRequest> persistent;
  std::vector<Rejection> rejections;  // They come from the plugins that were asked before.
  Goal goal = Goal::size;             // The plugin was given this one.
  /// It may be null, and no plan is right or wrong by it. Equal operators with the same constants
  /// share one.
  std::shared_ptr<const KernelCost> cost;
  bool takes_general_rows = false;
  bool is_dispensable = false;
  bool is_asynchronous = false;
  bool starts_device = false;  // Emitted C must start its plugin's device before the first run.
  bool has_next = false;
  std::uint32_t variant = 0;
  bool calls_function = false;         // If true, `kernel` names a C function of the user's.
  std::optional<WeightBlock> weights;  // It is asked for only where they may be copied.

  bool supported() const { return !plugin.empty(); }
  bool has_variants() const { return has_next || variant != 0; }
  bool has_scratch_by_band() const {
    return std::ranges::any_of(scratch, &BufferRequest::depends_on_band);
  }
  /// `band_rows` are as for BufferRequest::size_for.
  std::uint64_t scratch_bytes(std::int32_t band_rows = 0) const {
    std::uint64_t bytes = 0;
    for (const BufferRequest& request : scratch) bytes += request.size_for(band_rows);
    return bytes;
  }
  /// Returns the mask of each operand and request, in a fixed order.
  std::vector<tk_memories> memory_masks() const {
    std::vector<tk_memories> masks;
    for (const auto* side : {&inputs, &outputs}) {
      for (const OperandNeeds& needs : *side) masks.push_back(needs.memories);
    }
    for (const auto* requests : {&scratch, &persistent}) {
      for (const BufferRequest& request : *requests) masks.push_back(request.memories);
    }
    return masks;
  }
  bool needs_memories() const {
    return std::ranges::any_of(memory_masks(), [](tk_memories mask) { return mask != 0; });
  }
  /// Returns text such as "cmsisnn: no kernel; mcu: ...".
  std::string reasons() const {
    std::string text;
    for (const Rejection& no : rejections) {
      text += (text.empty() ? "" : "; ") + no.plugin + ": " + no.reason;
    }
    return text;
  }
};

/// They are indexed by subgraph, then by operator. A subgraph that was not asked about has none.
using KernelChoices = std::vector<std::vector<KernelChoice>>;

}  // namespace toolkit
