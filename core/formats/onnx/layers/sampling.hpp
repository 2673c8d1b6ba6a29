// Says where the positions along one axis of a Resize come from.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace toolkit::onnx::layers {

/// These are Resize's attributes.
struct Interpolation {
  std::string_view mode;
  std::string_view coordinates = "asymmetric";
  /// Before opset 11 there is none. Then ONNX Runtime rounds down to enlarge, and up to shrink.
  std::string_view rounding = {};
  double cubic_coefficient = -0.75;
  bool excludes_outside = false;
  bool antialiases = false;
};

struct ResizedAxis {
  std::int64_t input;
  std::int64_t output;
  double scale;  // It may differ from their ratio.

  bool is_unchanged() const { return input == output && scale == 1; }
};

/// For each position of the output, this has one of the input and its weight.
struct Tap {
  std::vector<std::int64_t> sources;
  std::vector<double> weights;
};

/// Returns the nearest position of the input to each of the output.
std::vector<std::int64_t> nearest_sources(const Interpolation& how, const ResizedAxis& axis);

/// Returns where each position of the output lies on the input, which may be outside it.
std::vector<double> source_positions(const Interpolation& how, const ResizedAxis& axis);

/// The output of a linear or a cubic Resize is the sum of so many taps.
std::int64_t tap_count(const Interpolation& how, const ResizedAxis& axis);
std::vector<Tap> taps_of(const Interpolation& how, const ResizedAxis& axis);

}  // namespace toolkit::onnx::layers
