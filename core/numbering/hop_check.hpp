// The check that the graph of one hop gives what the whole model gives on the latest window.
//
// It numbers each row of each tensor by what it is computed from: a value, and the frame that this
// is counted from. A row that has waited in a state is the same value at an earlier frame. So one
// pass stands for every run, however long the window.
#pragma once

#include <string>

#include "core/numbering/row_numbering.hpp"
#include "core/program/hop.hpp"

namespace toolkit {

/// Returns the first fault, or "" if all outputs are right from the first full window on.
std::string hop_fault(TimedSubgraph whole, TimedSubgraph one_hop, const Hop& hop);

}  // namespace toolkit
