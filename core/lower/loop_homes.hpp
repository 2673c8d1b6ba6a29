// A WHILE's outputs carry its values from turn to turn. Its subgraphs can work on them where they
// are, so that a turn copies no sequence.
#pragma once

#include <map>

#include "core/program/workload.hpp"

namespace toolkit {

/// Gives for some tensors of a loop's subgraphs the loop's output whose buffer they use.
using LoopHomes = std::map<TensorRef, TensorRef>;

/// These are the inputs of the test and the body, and the results that a kernel writes in place.
/// They hold for any order. There are none under a runtime that does the copying itself.
LoopHomes find_loop_homes(const Workload& workload);

}  // namespace toolkit
