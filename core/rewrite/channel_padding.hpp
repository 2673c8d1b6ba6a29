// Pads channels for the kernels that want them in multiples. toolkit/plugin.h has the rules.
#pragma once

#include "core/target/padding_needs.hpp"
#include "core/target/target.hpp"

namespace toolkit {

/// Changes nothing unless a kernel lacks its padding. The edges of each subgraph keep their shapes.
/// Every other tensor keeps its number and its name, and is padded if its writer is; a PAD or a
/// SLICE makes a copy for the readers that need another width.
void pad_channels(Graph& graph, KernelChoices& kernels, const Target& target);

}  // namespace toolkit
