// Finds on paper the moves that may lower the peak of a form.
#pragma once

#include <vector>

#include "core/recompute/forms.hpp"
#include "core/recompute/outline.hpp"
#include "core/recompute/repeated_rows.hpp"

namespace toolkit {

/// This is a form with its outline.
struct Trial {
  Moves moves;
  Outline outline;
  std::vector<OperatorId> places;  // Each operator copies this given one, or -1 if it is new.
  std::uint64_t added_macs = 0;

  /// Returns the first of the legs with the highest load.
  std::size_t highest() const;
  std::uint64_t peak() const { return outline.legs[highest()].load; }
  /// Returns the given operators that run in the legs [first, end).
  std::set<OperatorId> places_in(std::size_t first, std::size_t end) const;
};

struct MoveOffer {
  Move move;
  std::uint64_t saved_bytes = 0;
  std::uint64_t added_macs = 0;
};

class Offers {
 public:
  explicit Offers(const Forms& forms);

  /// Returns those for the trial's highest leg, with most gain for their work first.
  std::vector<MoveOffer> at_peak(const Trial& trial) const;
  /// Returns those that shrink the rings of these given operators, in the same order.
  std::vector<MoveOffer> for_rings(const Trial& trial, const std::set<OperatorId>& places) const;

 private:
  void add_passes(const Trial& trial, std::vector<MoveOffer>& offers) const;
  void add_strips(const Trial& trial, std::vector<MoveOffer>& offers) const;
  void add_strips_over(const Trial& trial, std::size_t first, std::size_t end,
                       std::vector<MoveOffer>& offers) const;
  std::vector<MoveOffer> ranked(const Trial& trial, std::vector<MoveOffer> offers) const;

  const Forms& forms_;
  const Subgraph& given_;
  std::vector<RepeatedRows> rows_;
  std::uint64_t least_work_;
};

}  // namespace toolkit
