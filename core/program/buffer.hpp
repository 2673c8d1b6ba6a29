// The bytes that a program works on.
#pragma once

#include <cstdint>
#include <optional>

#include "core/graph/graph.hpp"

namespace toolkit {

/// What a buffer is for. Stored plans are bound by this, never by a position in a list.
struct BufferId {
  enum class Kind { tensor, scratch, persistent, resource, accumulator, tiles, weights };
  Kind kind = Kind::tensor;
  SubgraphId subgraph = 0;
  std::int32_t index = 0;  // of the tensor, the operator or the resource variable
  std::int32_t slot = 0;   // among the operator's requests, or among the tensor's buffers

  static BufferId of(TensorRef ref) { return {Kind::tensor, ref.subgraph, ref.tensor}; }
  /// The rows that the tensor's ring carries wait here from one turn to the next.
  static BufferId of_saved_rows(TensorRef ref) {
    return {Kind::tensor, ref.subgraph, ref.tensor, 1};
  }
  static BufferId of_variable(std::size_t variable) {
    return {Kind::resource, 0, static_cast<std::int32_t>(variable)};
  }
  /// It holds the last rows of a split tensor.
  static BufferId of_tail(TensorRef ref) { return {Kind::tensor, ref.subgraph, ref.tensor, 2}; }
  static BufferId of_tiles(OperatorRef op) { return {Kind::tiles, op.subgraph, op.op}; }
  /// The operator's block of weights lies in flash or in storage, and is copied to the second.
  static BufferId of_weights(OperatorRef op) { return {Kind::weights, op.subgraph, op.op}; }
  static BufferId of_copied_weights(OperatorRef op) {
    return {Kind::weights, op.subgraph, op.op, 1};
  }
  TensorRef tensor() const { return {subgraph, index}; }
  bool holds_saved_rows() const { return *this == of_saved_rows(tensor()); }
  OperatorRef op() const { return {subgraph, index}; }
  auto operator<=>(const BufferId&) const = default;
};

enum class Role { input, output, activation, scratch, state, constant };

inline const char* name_of(Role role) {
  constexpr const char* kNames[] = {"input",   "output", "activation",
                                    "scratch", "state",  "constant"};
  return kNames[static_cast<int>(role)];
}

struct Buffer {
  BufferId id;
  Role role = Role::activation;
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  std::uint32_t over_read = 0;
  bool permanent = false;               // Its content must outlast the run.
  bool in_arena = true;                 // Otherwise it follows its memory's arena.
  std::optional<std::uint64_t> pinned;  // The model fixes this offset.
  std::size_t memory = 0;               // It lies here, unless the search spreads the buffers.
  /// Its kernels need it in one of these memories, a bit for each. It is 0 if they disagree.
  std::optional<std::uint32_t> memories;

  std::uint32_t allowed_memories() const { return memories.value_or(UINT32_MAX); }
};

/// A position in Program::buffers.
using BufferIndex = std::size_t;
inline constexpr BufferIndex kNoBuffer = SIZE_MAX;

}  // namespace toolkit
