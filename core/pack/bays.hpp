// Lays out the buffers of one turn of a loop, of which some keep their first bytes between turns.
//
// Such a buffer is needed whole for a few steps only. Its kept bytes wait in a store, which may lie
// on either end of it. The room between two such stores is a bay, which other buffers use too:
//
//     step 0   | store a |  rest of a   |          | store b |
//     step 1   | store a |    all of c       |     | store b |       | store c |
//     step 2   | store a |   d    |   rest of b    | store b |
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace toolkit::pack {

/// It is needed in the steps [first, end) of each turn, but for `kept` bytes that always are.
struct TurnBuffer {
  std::size_t first = 0;
  std::size_t end = 0;
  std::uint64_t size = 0;
  std::uint64_t kept = 0;
};

struct BayPlace {
  std::size_t bay = 0;
  std::uint64_t offset = 0;  // It counts from the start of the bay's lower store.
  /// Without a store, either it keeps nothing or no other buffer uses its bytes.
  bool has_store = false;
  std::optional<std::uint64_t> store_offset;  // A store without one may lie anywhere.
};

struct Bays {
  std::vector<BayPlace> places;  // Each buffer has one. In each bay, one lies at offset 0.
  std::uint64_t bytes = 0;       // It counts all bays and all stores.
};

/// Every offset is a sum of the given sizes, less kept bytes. The layout is greedy.
Bays lay_out_bays(std::span<const TurnBuffer> buffers);

/// No layout takes fewer bytes.
std::uint64_t least_turn_bytes(std::span<const TurnBuffer> buffers);

}  // namespace toolkit::pack
