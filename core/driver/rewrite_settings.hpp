#pragma once

#include "core/program/workload.hpp"
#include "core/rewrite/rewrite.hpp"
#include "core/target/target.hpp"

namespace toolkit {

struct Targets {
  const Target& device;
  /// It is native, with kernels that give the reference's results. Constants are computed with
  /// them.
  const Target& reference;
  const PluginCatalog* plugins = nullptr;  // Only these can say that their kernels are exact.
};

/// Returns a graph of one operator.
Graph isolate(const Subgraph& from, Operator op);

/// Returns whether the device's kernel is known to give the reference's results to the bit.
bool is_exact(const Targets& targets, const Subgraph& subgraph, const Operator& op);

/// Returns the estimate for the stored order, without cascades.
std::optional<std::uint64_t> cycles_of_whole_operators(Workload workload, const Target& device);

/// The callbacks ask the targets, which must outlive the result.
RewriteSettings rewrite_settings(const Graph& graph, const Targets& targets, const Rules& rules);

}  // namespace toolkit
