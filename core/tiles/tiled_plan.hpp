// This is --tile: a runtime that runs only whole operators gets each tile as an operator of its
// own. docs/reference/tflm-tiles.md describes the result.
#pragma once

#include <functional>

#include "core/formats/model_file.hpp"
#include "core/plan/plan.hpp"
#include "core/search/options.hpp"

namespace toolkit::tiles {

/// The driver lends these.
struct TilePlanning {
  std::function<Workload(Graph graph)> make_workload;
  /// The plan is held to the budgets.
  std::function<Plan(Workload workload, const PlanOptions& options)> plan;
  std::function<bool(const Plan& plan, const Plan& than)> is_better;
};

/// Returns `whole`, the model's plan without tiles, unless tiles give a better one. Under a budget
/// or the goal of speed that is the one with the fewest operators that fits, and otherwise the one
/// with the least RAM.
Plan with_written_tiles(Plan whole, const ModelFile& model, const Target& target,
                        const PlanOptions& options, const TilePlanning& planning);

}  // namespace toolkit::tiles
