// This asks the plugins' cost extension about their kernels.
#pragma once

#include <memory>
#include <unordered_map>

#include "core/program/workload.hpp"

namespace toolkit {

/// Returns null if the kernel's plugin has no figures for it, or says that it takes hours. Throws
/// if the plugin fails.
std::shared_ptr<const KernelCost> ask_cost(const Target& target, const Graph& graph, OperatorRef op,
                                           const KernelChoice& kernel);
/// The same, for another flash than the profile's.
std::shared_ptr<const KernelCost> ask_cost(const Target& target, const Graph& graph, OperatorRef op,
                                           const KernelChoice& kernel, const Flash& flash);

/// Returns a key that two operators share only if their plugin sees no difference but their names.
std::string likeness_of(const Workload& workload, OperatorRef op);

/// An answer takes about as long as writing the operator, so this remembers them. It serves the
/// graphs that are made of one model, for one profile.
class CostBook {
 public:
  /// Returns what ask_cost does.
  std::shared_ptr<const KernelCost> cost_of(const Target& target, const Graph& graph,
                                            OperatorRef op, const KernelChoice& kernel);
  /// Gives the kernels their costs. Only those that Toolkit emits itself have any.
  void add_costs(Workload& workload, const Target& target);

 private:
  std::unordered_map<std::string, std::shared_ptr<const KernelCost>> known_;
  std::vector<Bytes> constants_;  // The keys hold their addresses, which must not be used again.
};

}  // namespace toolkit
