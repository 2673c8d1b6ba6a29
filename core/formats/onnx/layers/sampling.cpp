#include "core/formats/onnx/layers/sampling.hpp"

#include <algorithm>
#include <cmath>

namespace toolkit::onnx::layers {
namespace {

template <class Real>
Real source_position(std::string_view coordinates, const ResizedAxis& axis, std::int64_t index) {
  const auto at = static_cast<Real>(index);
  const auto input = static_cast<Real>(axis.input);
  const auto output = static_cast<Real>(axis.output);
  const auto scale = static_cast<Real>(axis.scale);
  const Real half = 0.5;
  if (coordinates == "asymmetric") return at / scale;
  if (coordinates == "align_corners") return axis.output == 1 ? 0 : at * (input - 1) / (output - 1);
  if (coordinates == "tf_half_pixel_for_nn") return (at + half) / scale;
  if (coordinates == "pytorch_half_pixel" && axis.output == 1) return 0;
  const Real shift =
      coordinates == "half_pixel_symmetric" ? input / 2 * (1 - output / (scale * input)) : 0;
  return shift + (at + half) / scale - half;
}

float rounded_position(std::string_view rounding, float position, double scale) {
  if (rounding == "round_prefer_floor") return std::ceil(position - 0.5F);
  if (rounding == "round_prefer_ceil") return std::floor(position + 0.5F);
  const bool rounds_up = rounding.empty() ? scale < 1 : rounding == "ceil";
  return rounds_up ? std::ceil(position) : std::floor(position);
}

/// Antialiasing widens the filter by as much as the axis shrinks.
double filter_scale(const Interpolation& how, const ResizedAxis& axis) {
  return how.antialiases ? std::min(axis.scale, 1.0) : 1;
}

double filter_weight(const Interpolation& how, double distance) {
  const double x = std::abs(distance);
  if (how.mode == "linear") return std::max(1 - x, 0.0);
  const double a = how.cubic_coefficient;
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

}  // namespace

std::vector<std::int64_t> nearest_sources(const Interpolation& how, const ResizedAxis& axis) {
  std::vector<std::int64_t> sources;
  for (std::int64_t i = 0; i < axis.output; ++i) {
    // ONNX Runtime works in float, which decides a position that lies on a boundary.
    const auto position = source_position<float>(how.coordinates, axis, i);
    const double nearest = rounded_position(how.rounding, position, axis.scale);
    sources.push_back(
        static_cast<std::int64_t>(std::clamp(nearest, 0.0, static_cast<double>(axis.input - 1))));
  }
  return sources;
}

std::vector<double> source_positions(const Interpolation& how, const ResizedAxis& axis) {
  std::vector<double> positions;
  positions.reserve(axis.output);
  for (std::int64_t i = 0; i < axis.output; ++i)
    positions.push_back(source_position<double>(how.coordinates, axis, i));
  return positions;
}

std::int64_t tap_count(const Interpolation& how, const ResizedAxis& axis) {
  const double reach = how.mode == "linear" ? 1 : 2;
  return 2 * static_cast<std::int64_t>(std::ceil(reach / filter_scale(how, axis)));
}

std::vector<Tap> taps_of(const Interpolation& how, const ResizedAxis& axis) {
  std::vector<Tap> taps(tap_count(how, axis));
  for (const double position : source_positions(how, axis)) {
    auto source = static_cast<std::int64_t>(std::floor(position)) - std::ssize(taps) / 2;
    double total = 0;
    for (Tap& tap : taps) {
      ++source;
      const std::int64_t inside = std::clamp<std::int64_t>(source, 0, axis.input - 1);
      const double distance = (static_cast<double>(source) - position) * filter_scale(how, axis);
      tap.sources.push_back(inside);
      tap.weights.push_back(
          how.excludes_outside && inside != source ? 0 : filter_weight(how, distance));
      total += tap.weights.back();
    }
    for (Tap& tap : taps) tap.weights.back() /= total;
  }
  return taps;
}

}  // namespace toolkit::onnx::layers
