// This is a layer as the kernels of kernels/ see it.
#pragma once

#include "plugins/tuned/weighted/layer.hpp"

namespace toolkit::plugins::tuned {

struct ThumbShape : Layer {
  ThumbShape(const Layer& layer, const sdk::Operator& op, bool by_rows);

  bool is_signed;
  /// All channels have one scale.
  bool shares_factor;
  bool is_dense_by_rows;
  /// A convolution copies the inputs under its window into one run.
  bool gathers;
  /// A pixel's inputs are runs of this length.
  std::int64_t run;

  bool is_filter() const { return form == Form::depthwise; }
  std::int64_t taps() const { return window.rows.taps * window.columns.taps; }
  /// One turn of the loop takes so many inputs.
  std::int64_t unroll() const;
  /// It is 0 where the window's pointers fit the stack.
  std::int64_t scratch_bytes() const;
  const char* function() const;
};

}  // namespace toolkit::plugins::tuned
