// This is what a step of a JSON plan says of its tiles, its weights and a split output.
#pragma once

#include "core/base/json_reader.hpp"
#include "core/plan/plan.hpp"

namespace toolkit {

void describe_copies(const Plan& plan, OperatorRef op, nlohmann::ordered_json& step);

/// The step is the entry's. Its tiles get no operators, since those take the plugins.
void read_copies(const JsonReader& step, OperatorId op, Schedule& schedule);

}  // namespace toolkit
