// Chooses what a model computes twice. It lowers the peak one move at a time, and at the end takes
// back each move that the result does not need.
#pragma once

#include <functional>
#include <optional>

#include "core/recompute/offers.hpp"

namespace toolkit {

/// Returns nothing if the form's load passes `limit`, if the target cannot run it as it runs the
/// given model, or if the search may not go on.
using OutlineOf = std::function<std::optional<Outline>(const Graph& form, std::uint64_t limit)>;

class Descent {
 public:
  /// The entry's operators must be in running order. No form has more than `most_added_macs`
  /// beyond the given one's.
  Descent(Rewritten given, SubgraphId entry, InputUse inputs, std::uint64_t most_added_macs,
          OutlineOf outline_of);
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;

  struct Result {
    Rewritten form;
    std::uint64_t load = 0;
  };
  /// Returns a form that needs all its moves to keep its peak within `load`, or else the lowest
  /// that it finds. Returns nothing if that is the given one.
  std::optional<Result> within(std::uint64_t load);

 private:
  std::optional<Trial> try_moves(const Moves& moves, std::uint64_t limit) const;
  std::optional<Trial> lowered(const Trial& from) const;
  Trial without_needless(Trial trial, std::uint64_t load) const;

  SubgraphId entry_;
  std::uint64_t most_added_macs_;
  OutlineOf outline_of_;
  Forms forms_;
  Offers offers_;
  std::vector<Trial> path_;  // It starts at the given form, and its peaks never rise.
  bool is_at_end_ = false;
};

}  // namespace toolkit
