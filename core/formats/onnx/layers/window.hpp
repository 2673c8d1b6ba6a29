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
  /// Throws an InputError if not even one window fits.
  void check_fits(const Value& image) const;
};

/// As in TFLite's own models, a sequence is an image of one row.
inline constexpr Sweep kSingleRow{1, 1, 1, 1, {}};
Value as_one_row(const Builder& builder, const Value& sequence);
Value without_row_axis(const Builder& builder, const Value& image);

/// Returns the letter by which TFLite's options name one of two or three spatial axes.
std::string_view axis_letter(std::size_t axis, std::size_t count);

Extents spatial_extents(const Value& image);

/// Returns an attribute's list, or if it has none, `count` of the `least` that it may hold.
Extents window_list(const char* name, const std::optional<Extents>& given, std::size_t count,
                    std::int64_t least);

class WindowAttributes {
 public:
  explicit WindowAttributes(Node& node);

  /// Returns a sweep for each axis of `image` after its channels. `kernel` is that of the weights,
  /// if there are any. Throws an InputError if the numbers make no window.
  std::vector<Sweep> sweeps(const Value& image, const std::optional<Extents>& kernel = {}) const;
  /// These do not check that a window fits. The second leaves auto_pad to the caller too.
  std::vector<Sweep> padded_sweeps(const Value& image,
                                   const std::optional<Extents>& kernel = {}) const;
  std::vector<Sweep> written_sweeps(const Value& image, const std::optional<Extents>& kernel) const;

  std::string_view auto_pad() const { return auto_pad_; }

 private:
  std::string_view auto_pad_;
  std::optional<Extents> kernel_, strides_, dilations_, pads_;
};

/// ONNX's images and filters have their channels second, and TFLite's have them last.
Value channels_last(Builder& builder, const Value& image);
Value channels_first(Builder& builder, const Value& image);

/// Gives a channels-last image the pads of the sweeps. Without `fill`, they are real zeros.
Value padded_for(Builder& builder, const Value& image, const std::vector<Sweep>& sweeps,
                 const Value& fill = {});

}  // namespace toolkit::onnx::layers
