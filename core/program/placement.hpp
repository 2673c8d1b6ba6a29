// Where a program's buffers lie.
#pragma once

#include <vector>

#include "core/program/program.hpp"
#include "core/program/workload.hpp"

namespace toolkit {

struct Address {
  std::size_t memory = 0;
  std::uint64_t offset = 0;
  bool operator==(const Address&) const = default;
};

struct MemoryUse {
  std::uint64_t arena_bytes = 0;
  std::uint64_t total_bytes = 0;  // It counts the buffers that follow the arena too.
};

struct Placement {
  std::vector<Address> addresses;   // Each planned buffer has one.
  std::vector<MemoryUse> memories;  // They are as the profile lists them.

  const Address& operator[](BufferIndex buffer) const { return addresses[buffer]; }
  Address& operator[](BufferIndex buffer) { return addresses[buffer]; }
  std::uint64_t arena_bytes() const;
};

/// Every buffer in its first memory, at its pinned offset or at 0. No memory has a size yet.
Placement start_placement(const Program& program);

/// Sets the memories' sizes from the arena's buffers, and puts the other buffers after the arena.
void close_arena(const Workload& workload, const Program& program, Placement& placement);

/// Returns whether the store is the ring's start, so that the statement changes no byte.
bool is_in_place(const Restore& rows, const Program& program, const Placement& placement);

/// Returns whether the band holds only such a statement.
bool is_idle(const Band& band, const Program& program, const Placement& placement);

}  // namespace toolkit
