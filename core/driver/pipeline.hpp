// From a model to its plan: which forms of the model are planned, and which plan is kept.
#pragma once

#include "core/driver/prepare.hpp"
#include "core/runtimes/record.hpp"
#include "core/search/planner.hpp"

namespace toolkit {

/// Its baseline is that of the model as given.
Plan plan_model(const ModelFile& model, const Targets& targets, const Rules& rules,
                PlanOptions options = {});

}  // namespace toolkit
