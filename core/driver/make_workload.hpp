// Asks the plugins about a graph, and fits it to its runtime.
#pragma once

#include <functional>
#include <map>

#include "core/cost/kernel_cost.hpp"
#include "core/formats/model_file.hpp"
#include "core/program/workload.hpp"

namespace toolkit {

/// Throws a UsageError for rules that the runtime cannot follow, and a TargetError that lists every
/// unsupported operator unless the rules allow them.
Workload make_workload(const ModelFile& model, const Target& target, Rules rules);
/// For a graph that no file holds: nothing is pinned, and the fingerprint is left empty.
Workload make_workload(Graph graph, const Target& target, Rules rules);

using KernelChooser = std::function<KernelChoice(const Graph&, OperatorRef)>;

/// For a graph that was made of `model` and already has its layouts. The fingerprint is left empty.
Workload make_workload(const ModelFile& model, Graph graph, const Target& target, Rules rules,
                       const KernelChooser& choose);

/// These are the operators that have a choice, each with its kernels, the fastest first.
using Variants = std::map<OperatorRef, std::vector<KernelChoice>>;

/// The kernels get their costs if there is a book.
Variants find_variants(const Workload& workload, const Target& target, CostBook* costs = nullptr);

/// Gives each operator the last of its variants, without costs. It serves to weigh a graph.
Workload leanest_workload(Graph graph, const Target& target, Rules rules);

}  // namespace toolkit
