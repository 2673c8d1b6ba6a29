#pragma once

#include "core/emit/kernel_step.hpp"

namespace toolkit {

/// All the functions of one model: what core/run's Executor does, as C.
std::string model_source(const ModelInterface& interface, const Target& target, Supplies& supplies);

/// The macros and helpers that those functions use.
std::string source_prelude(const SharedInterface& shared);

}  // namespace toolkit
