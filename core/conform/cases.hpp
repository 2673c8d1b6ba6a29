// The operators that a plugin is asked about.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit::conform {

struct Case {
  std::string name;  // enough to make the operator again
  Graph graph;
};

/// Single operators of many kinds, types and shapes; the same in every run.
std::vector<Case> builtin_cases();

/// Chains of layers, for which a plan has something to share and to tile.
std::vector<Case> builtin_networks();

/// Each operator of `graph` alone, but for those that the host runs by itself. Their names begin
/// with `source` and their place there, if `source` is not empty.
std::vector<Case> split_into_cases(const Graph& graph, const std::string& source);

/// The bytes of each of an operator's inputs, or of each of its results.
using Contents = std::vector<std::vector<std::uint8_t>>;

/// Seeded values that suit `op`. Nothing for a constant or an absent input.
Contents random_inputs(const Subgraph& subgraph, const Operator& op, std::uint32_t seed);

/// "input 1", "output 0"
std::string operand_name(const Operator& op, std::size_t operand);

/// What an operator changes: its outputs, then its variables. They index operands_of(op).
std::vector<std::size_t> result_operands(const Subgraph& subgraph, const Operator& op);

}  // namespace toolkit::conform
