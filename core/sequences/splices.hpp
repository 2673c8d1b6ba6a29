// With a fixed batch, the converter writes item i of a sequence by cutting it in two:
//
//   CONCATENATION(SLICE(x, 0 .. i), item, SLICE(x, i + 1 .. end))
//
// The slices change size with i, so they have no plan. DYNAMIC_UPDATE_SLICE(x, item, i) is the
// same.
#pragma once

#include <cstddef>

#include "core/graph/graph.hpp"

namespace toolkit {

/// Replaces each such splice whose place only the run gives, and returns how many. One into a
/// sequence of one item becomes that item, since TFLM has no empty slices. Shapes may still be
/// placeholders.
std::size_t replace_splices(Graph& graph);

}  // namespace toolkit
