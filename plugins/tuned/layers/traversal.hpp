// This is how a kernel of kernels/ goes over a layer's image. It does not depend on the constants.
#pragma once

#include "plugins/tuned/weighted/layer.hpp"

namespace toolkit::plugins::tuned {

/// This is what one call gathers into a strip, whichever takes the fewest calls.
enum class Sweep { strip, tap, window };

/// Its form and window are those that the kernel sees, which may be simpler than the operator's.
struct Traversal : Layer {
  bool by_rows = false;
  bool pairs = false;  // There is scratch to widen two pixels.
  /// A depthwise filter takes runs of pixels by groups of channels. For that, a row of its output
  /// must lie apart from the rows that it is made from.
  bool by_groups = false;
  bool on_stack = false;          // Its scratch is, and the arena has none.
  std::int64_t strip_pixels = 0;  // A convolution gathers the windows of this many at a time.

  /// It is a dense layer whose input comes in by rows.
  bool accumulates() const { return form == Form::dense && by_rows; }
  std::int64_t pixels() const {
    return window.batches * window.rows.output * window.columns.output;
  }
  std::int64_t input_step() const { return window.columns.stride * window.input_channels; }

  /// A pointwise layer's rows follow each other at the step of its pixels.
  bool is_one_run() const;
  /// It tells whether some run of pixels may have one that is not in a pair.
  bool has_singles() const;

  /// So many neighbouring pixels of a depthwise filter are taken as one, or it is 0.
  std::int64_t join() const;
  /// The table of zero points that is read in place of padding is this long.
  std::int64_t blank_bytes() const;
  /// A run of this many pixels stays within that table.
  std::int64_t blank_pixels() const;

  /// The loop could read the window of an inner pixel from the image.
  bool reads_in_place() const {
    return !pairs && window.rows.taps == 1 && window.columns.dilation == 1;
  }
  /// Neighbouring windows have their columns in common in the strip.
  bool shares_columns() const;
  Sweep sweep() const;
  /// These are the strip's bytes for one input, for one column, and from one pixel to the next.
  std::int64_t input_bytes() const { return pairs ? 2 : 1; }
  std::int64_t column_bytes() const {
    return input_bytes() * window.rows.taps * window.input_channels;
  }
  std::int64_t strip_step() const;
  std::int64_t strip_bytes() const;

  std::int64_t scratch_bytes() const;
  bool fits_stack() const;
  std::int64_t over_read() const;
};

Traversal traversal_of(const Layer& layer, const sdk::Operator& op, tk_goal goal, bool by_rows);
Traversal traversal_of(const Emission& emission);

/// It returns the name of the C function, and of its file.
std::string function_of(const Traversal& traversal);

/// It tells whether the activation's range is narrower than the output's type.
bool clamps(const Emission& emission);

}  // namespace toolkit::plugins::tuned
