// A form of a model is the model with some moves, each of which trades work for RAM.
#pragma once

#include <set>

#include "core/recompute/column_strips.hpp"
#include "core/recompute/second_pass.hpp"
#include "core/rewrite/rewrite.hpp"

namespace toolkit {

inline constexpr std::int32_t kPartsOfSplit = 4;

/// It names operators by their places in the given entry subgraph, and holds for their copies too.
struct Move {
  /// A split by channels computes nothing twice, but other moves may bring its block to the peak.
  enum class Kind { second_pass, strips, repeated_rows, channel_split };

  Kind kind = Kind::second_pass;
  std::int32_t subject = 0;  // It is the pass, the first operator of strips, or the window.
  OperatorId end = 0;        // These two are those of strips.
  std::int32_t count = 0;

  Strips strips() const { return {subject, end, count}; }
  auto operator<=>(const Move&) const = default;
};

using Moves = std::set<Move>;

class Forms {
 public:
  /// The entry's operators must be in running order.
  Forms(Rewritten given, SubgraphId entry, InputUse inputs, std::vector<SecondPass> passes);

  /// Its operators have their places as their origins.
  const Subgraph& given() const { return given_.graph.subgraphs[entry_]; }
  const std::vector<SecondPass>& passes() const { return passes_; }

  /// The origin of each operator of its entry is the place of the given one that it copies.
  Rewritten trial(const Moves& moves) const;
  /// Its operators have their origins in the model file.
  Rewritten finished(const Moves& moves) const;

  /// Returns `moves` with `move`, and without those that it replaces.
  Moves with(Moves moves, const Move& move) const;

 private:
  Rewritten given_;
  SubgraphId entry_;
  InputUse inputs_;
  std::vector<SecondPass> passes_;
  std::vector<Origin> origins_;
};

std::uint64_t count_macs(const Subgraph& subgraph);

}  // namespace toolkit
