#pragma once

#include "core/graph/geometry.hpp"

namespace toolkit {

/// Gives the operator the padding and the row stride of `window`. Returns false if that takes
/// explicit padding, which only convolutions have.
bool set_window(Operator& op, const Window& window);

/// Returns the inputs that one output of the axis spans.
inline std::int64_t span_of(const WindowAxis& axis) { return (axis.taps - 1) * axis.dilation + 1; }

/// Returns how far the last window reaches past the input.
inline std::int64_t padding_after(const WindowAxis& axis) {
  const std::int64_t end = (axis.output - 1) * axis.stride + span_of(axis) - axis.padding;
  return end > axis.input ? end - axis.input : 0;
}

}  // namespace toolkit
