// These bring the well-known custom operators into the forms that the portable kernels run.
#pragma once

#include <functional>

#include "core/passes/passes.hpp"

namespace toolkit {

inline bool is_custom(const Operator& op, std::string_view name) {
  return op.code == OpCode::CUSTOM && op.custom_name == name;
}

/// Returns whether a kernel takes the operator as the file has it. Such an operator stays.
using IsTaken = std::function<bool(const Subgraph&, const Operator&)>;

/// MediaPipe's transposed convolution becomes the builtin one, and a detector's results become
/// float32, as LiteRT makes them whatever the file says. Returns how many operators changed.
std::size_t adapt_custom_operators(Graph& graph, const IsTaken& is_taken);

/// TFLM keeps the state of a Signal operator inside its kernel. Here it becomes variables, which
/// are further inputs, so that it is planned, checked and reset as any other. Returns how many
/// changed.
std::size_t add_signal_state(Graph& graph, const IsTaken& is_taken);

/// TFLM ends a run at a CIRCULAR_BUFFER, except in every `cycles_max`th that reaches it. Here all
/// that follows such a buffer in the entry moves into an IF on a counter, and the outputs that it
/// gives keep their values in between. Returns how many buffers changed.
std::size_t gate_circular_buffers(Graph& graph, SubgraphId entry, const IsTaken& is_taken);

/// A detector's post-processing reads 8-bit tensors itself, in a quarter of the RAM.
Pass fold_dequantize_into_detection;

}  // namespace toolkit
