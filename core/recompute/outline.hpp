// Tiles a graph for the least RAM, with no regard for time, and without placing its buffers. The
// forms of a model have most of their cascades in common, so each is designed once.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/base/effort.hpp"
#include "core/program/workload.hpp"

namespace toolkit {

/// These are the operators [first, end) of the entry: a cascade, or one that runs whole.
struct Leg {
  OperatorId first = 0;
  OperatorId end = 0;
  std::uint64_t load = 0;          // At most so many bytes are live in it.
  std::uint64_t bytes_before = 0;  // So many are live when it starts.
};

struct Outline {
  /// No tiling has less load than the first of the highest. The later ones may be higher than they
  /// need be.
  std::vector<Leg> legs;
  std::vector<std::uint64_t> ring_bytes;  // Each operator has them, or 0 if its output is whole.
};

class Outliner {
 public:
  /// With `streams`, each outline streams the inputs.
  Outliner(bool streams, Effort& effort) : streams_(streams), effort_(effort) {}

  /// Keeps the stored order. Returns nothing if the load would pass `limit`, or the effort ends.
  std::optional<Outline> outline(const Workload& workload, std::uint64_t limit);

 private:
  /// This is the smallest cascade of some operators.
  struct Design {
    bool exists = false;
    /// It adds so many bytes to those that are live before it, or would add at least so many.
    std::int64_t bytes = 0;
    std::vector<std::uint64_t> ring_bytes;
  };
  class Search;

  bool streams_;
  Effort& effort_;
  std::map<std::uint64_t, Design> designs_;  // The key is a hash of the operators.
};

}  // namespace toolkit
