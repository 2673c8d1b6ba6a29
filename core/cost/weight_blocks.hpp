// This asks the plugins which constants their emitted calls read.
#pragma once

#include <memory>
#include <optional>

#include "core/program/workload.hpp"

namespace toolkit {

/// Returns nothing if the kernel has no constants that can be copied to RAM before each call.
std::optional<WeightBlock> ask_weight_block(const Target& target, const Workload& workload,
                                            OperatorRef op);

/// Returns the kernel's cost when it reads so many bytes of weights from RAM, or null.
std::shared_ptr<const KernelCost> ask_cost_from_ram(const Target& target, const Graph& graph,
                                                    OperatorRef op, const KernelChoice& kernel,
                                                    std::uint64_t weight_bytes);

/// Gives each kernel its block, if the profile has storage.
void add_stored_weights(Workload& workload, const Target& target);

}  // namespace toolkit
