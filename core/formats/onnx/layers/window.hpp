// The attributes that convolutions and pools share.
#pragma once

#include <array>

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::layers {

/// Describes one spatial axis.
struct Sweep {
  std::int64_t input;
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t dilation;
  std::array<std::int64_t, 2> pads;  // They lie before and after the input.

  std::int64_t span() const { return (taps - 1) * dilation + 1; }
  std::int64_t outputs() const { return (input + pads[0] + pads[1] - span()) / stride + 1; }
  /// Returns the pads that TFLite's SAME, which is ONNX's SAME_UPPER, would give.
  std::array<std::int64_t, 2> same_pads() const;
  /// Returns whether SAME gives these windows.
  bool is_same() const;
};

class WindowAttributes {
 public:
  explicit WindowAttributes(Node& node);

  /// Returns a sweep for each axis of `image` after its channels. `kernel` is that of the weights,
  /// if there are any. Throws an InputError if the numbers make no window.
  std::vector<Sweep> sweeps(const Value& image, const std::optional<Extents>& kernel = {}) const;

 private:
  std::string_view auto_pad_;
  std::optional<Extents> kernel_, strides_, dilations_, pads_;
};

/// ONNX's images and filters have their channels second, and TFLite's have them last.
Value channels_last(Builder& builder, const Value& image);
Value channels_first(Builder& builder, const Value& image);

}  // namespace toolkit::onnx::layers
