// This is the geometry of convolutions and pools, on NHWC features and OHWI filters.
#pragma once

#include <cstdint>

#include "toolkit/operator.hpp"

namespace toolkit::plugins {

/// Tap k of output i reads input i*stride - padding + k*dilation.
struct WindowAxis {
  std::int64_t input;
  std::int64_t output;
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t padding;  // It lies before the first input; SAME puts an odd one after the last.

  /// It returns how far the last window reaches past the last input. That is negative if inputs are
  /// left over.
  std::int64_t overhang() const {
    return (output - 1) * stride + (taps - 1) * dilation + 1 - padding - input;
  }
};

struct Window {
  std::int64_t batches;
  WindowAxis rows;
  WindowAxis columns;
  std::int64_t input_channels;
  std::int64_t output_channels;

  bool dilated() const { return rows.dilation != 1 || columns.dilation != 1; }
  bool strided() const { return rows.stride != 1 || columns.stride != 1; }
  bool padded() const { return rows.padding != 0 || columns.padding != 0; }
  bool reads_padding() const { return padded() || rows.overhang() > 0 || columns.overhang() > 0; }
  bool pointwise() const { return rows.taps == 1 && columns.taps == 1; }
};

/// It takes CONV_2D, DEPTHWISE_CONV_2D and the pools, and throws if ranks or options make no
/// window.
Window window_of(const sdk::Operator& op);

/// It takes TRANSPOSE_CONV, whose axes are read the other way: input i adds to the outputs from
/// i*stride - padding on.
Window transposed_window_of(const sdk::Operator& op);

/// It counts the taps of one output that lie inside the input.
std::int64_t taps_inside(const WindowAxis& axis, std::int64_t output);
/// It adds them up over all outputs.
std::int64_t all_taps_inside(const WindowAxis& axis);

/// Outputs [first, end) of an axis read no padding along it. `end` may lie below `first`.
struct InnerOutputs {
  std::int64_t first;
  std::int64_t end;

  std::int64_t count() const { return end > first ? end - first : 0; }
};
InnerOutputs inner_outputs(const WindowAxis& axis);

}  // namespace toolkit::plugins
