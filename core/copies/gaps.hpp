// This adds buffers to a placed program, in bytes that one memory has free.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/copies/banks.hpp"
#include "core/search/arena_search.hpp"

namespace toolkit {

class Gaps {
 public:
  /// The gaps are those of the fast memory. `workload` must outlive it.
  Gaps(const Workload& workload, const Placed& placed, const Banks& banks);

  /// Returns the most bytes that a buffer like this one could have, for that time. Its own bytes
  /// count as free.
  std::uint64_t largest(const Buffer& buffer, Lifetime life) const;
  /// Places or moves the buffer, at the lowest offset that ends within `room`. Returns whether
  /// there was one.
  bool place(const Buffer& buffer, Lifetime life, std::uint64_t room = UINT64_MAX);

  void remove(BufferId id) { tenants_.erase(id); }
  /// Notes a new buffer in another memory, which must then be packed again.
  void leave_in(BufferId id, std::size_t memory) { tenants_[id] = {{memory, 0}}; }

  /// Lowers a schedule, each of whose buffers has been placed.
  Placed with(Schedule schedule) const;

 private:
  struct Tenant {
    Address address;
    std::uint64_t size = 0;  // It is 0 for a buffer that follows the arena.
    Lifetime life;
  };

  /// Returns the bytes [first, second) that the buffer could take.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> free_ranges(const Buffer& buffer,
                                                                   Lifetime life,
                                                                   std::uint64_t room) const;

  const Workload& workload_;
  Banks banks_;
  std::map<BufferId, Tenant> tenants_;
};

}  // namespace toolkit
