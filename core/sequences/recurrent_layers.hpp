// These mend recurrent layers for a runtime that takes any graph. Each returns how many it changed.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "core/graph/graph.hpp"

namespace toolkit {

/// An integer LSTM's output is its hidden state. A later CONCATENATION, as in a bidirectional
/// layer, makes the converter rescale only the output. This gives the state that scale too.
std::size_t align_lstm_states(Graph& graph);

/// Replaces each of Circle's float GRUs of one batch with a WHILE, and appends its two subgraphs.
/// One for which `runner` names a plugin stays. Shapes must be inferred.
std::size_t expand_grus(Graph& graph,
                        const std::function<std::string(const Subgraph&, const Operator&)>& runner);

}  // namespace toolkit
