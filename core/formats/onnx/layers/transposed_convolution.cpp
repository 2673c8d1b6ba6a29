#include <algorithm>

#include "core/formats/onnx/layers/convolution.hpp"
#include "core/formats/onnx/layers/followers.hpp"
#include "core/formats/onnx/layers/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::layers {
namespace {

/// Describes one spatial axis. The result is a stretch of all that the input's windows cover, and
/// may go past the end of that.
struct Spread {
  Sweep sweep;
  std::int64_t first;
  std::int64_t count;

  std::int64_t covered() const { return (sweep.input - 1) * sweep.stride + sweep.span(); }
  /// TFLite's result must be an input from which a convolution would give this one's.
  bool suits_valid() const {
    return sweep.dilation == 1 && first + count < covered() + sweep.stride;
  }
  bool suits_same() const {
    return (count + sweep.stride - 1) / sweep.stride == sweep.input &&
           first == std::max<std::int64_t>(covered() - count, 0) / 2;
  }
};

class SpreadAttributes {
 public:
  explicit SpreadAttributes(Node& node)
      : window_(node),
        extra_(node.integers("output_padding")),
        sizes_(node.integers("output_shape")) {}

  std::vector<Spread> spreads(const Value& image, const Extents& kernel) const {
    const Extents extra = window_list("output_padding", extra_, kernel.size(), 0);
    const bool has_sizes = sizes_ && !sizes_->empty();
    const Extents sizes = window_list("output_shape", sizes_, kernel.size(), 1);
    std::vector<Spread> all;
    for (const Sweep& sweep : window_.written_sweeps(image, kernel)) {
      Spread spread{sweep, sweep.pads[0], 0};
      const std::int64_t whole = spread.covered() + extra[all.size()];
      spread.count = whole - sweep.pads[0] - sweep.pads[1];
      if (has_sizes || window_.auto_pad().starts_with("SAME")) {
        spread.count = has_sizes ? sizes[all.size()] : sweep.input * sweep.stride;
        const std::int64_t cut = whole - spread.count;
        // ONNX's text and ONNX Runtime disagree on where the rest would go.
        if (cut < (window_.auto_pad().starts_with("SAME") ? 0 : -1))
          throw Refusal("its output_shape or auto_pad needs negative pads");
        spread.first = window_.auto_pad() == "SAME_UPPER" ? cut / 2 : (cut + 1) / 2;
      }
      if (spread.count < 1) throw InputError("its pads leave no result");
      check_shape({whole});
      all.push_back(spread);
    }
    return all;
  }

 private:
  WindowAttributes window_;
  std::optional<Extents> extra_, sizes_;
};

/// ONNX has [inputs, outputs of a group, taps...]. This gives a Conv's [outputs, inputs of a group,
/// taps...].
Value with_outputs_first(Builder& builder, Value weights, std::int64_t groups) {
  Quantization scales = std::exchange(weights.quantization, {});
  Extents shape = weights.shape;
  const std::int64_t inputs = divided(shape[0], groups);
  const std::int64_t taps = product_of(spatial_extents(weights));
  weights =
      builder.transpose(builder.reshape(weights, {groups, inputs, shape[1], taps}), {0, 2, 1, 3});
  shape[0] = groups * std::exchange(shape[1], inputs);
  weights = builder.reshape(weights, shape);
  if (scales.scales.size() <= 1) {
    weights.quantization = std::move(scales);
    return weights;
  }
  if (scales.axis != 1)
    throw Refusal("its weights have scales along another axis than the outputs");
  for (std::int64_t group = 0; group < groups; ++group) {
    std::ranges::copy(scales.scales, std::back_inserter(weights.quantization.scales));
    std::ranges::copy(scales.zero_points, std::back_inserter(weights.quantization.zero_points));
  }
  return weights;
}

Value with_taps_reversed(Builder& builder, Value weights) {
  Quantization scales = std::exchange(weights.quantization, {});
  const std::int64_t taps = product_of(spatial_extents(weights));
  const Value rows = builder.reshape(weights, {weights.elements() / taps, taps});
  weights = builder.reshape(slice(builder, rows, 1, {taps - 1, taps, -1}), weights.shape);
  weights.quantization = std::move(scales);
  return weights;
}

/// Puts `stride` - 1 zeros after each position along an axis.
Value with_gaps(Builder& builder, const Value& image, std::size_t axis, std::int64_t stride) {
  if (stride == 1) return image;
  Extents shape = image.shape;
  shape[axis] *= stride;
  check_shape(shape);
  Extents runs = image.shape;
  runs[axis + 1] = product_of(std::span(image.shape).subspan(axis + 1));
  runs.resize(axis + 2);
  Margins margins(runs.size());
  margins.back()[1] = runs.back() * (stride - 1);
  return builder.reshape(pad(builder, builder.in_order(builder.reshape(image, runs)), margins),
                         shape);
}

/// TFLite's operator has neither groups nor dilation. An ordinary convolution over an image with
/// gaps gives the same, for more work.
Value spread_by_gaps(Builder& builder, const Value& image, const Weighting& layer,
                     const std::vector<Spread>& spreads, const std::optional<Encoding>& result) {
  Value input = channels_last(builder, image);
  std::vector<Sweep> sweeps;
  for (const Spread& spread : spreads) {
    Sweep sweep = spread.sweep;
    input = with_gaps(builder, input, sweeps.size() + 1, sweep.stride);
    sweep.input *= std::exchange(sweep.stride, 1);
    sweep.pads = {std::max<std::int64_t>(sweep.span() - 1 - spread.first, 0),
                  std::max<std::int64_t>(spread.first + spread.count - sweep.input, 0)};
    sweeps.push_back(sweep);
  }
  const Weighting reversed{with_taps_reversed(builder, layer.weights), layer.bias,
                           layer.activation};
  const Value output = convolve(builder, channels_first(builder, input), reversed, sweeps, result);
  std::vector<Stretch> kept = whole_of(output.shape);
  for (std::size_t i = 0; i < spreads.size(); ++i)
    kept[i + 2] = {spreads[i].first + sweeps[i].pads[0] - sweeps[i].span() + 1, spreads[i].count};
  return slice(builder, output, kept);
}

Value spread_directly(Builder& builder, const Value& image, const Weighting& layer,
                      const std::vector<Spread>& spreads, const std::optional<Encoding>& result) {
  if (spreads.size() == 1) {
    const Weighting flat{as_one_row(builder, layer.weights), layer.bias, layer.activation};
    return without_row_axis(builder, spread_directly(builder, as_one_row(builder, image), flat,
                                                     {{kSingleRow, 0, 1}, spreads[0]}, result));
  }
  const bool is_volume = spreads.size() == 3;
  if (is_volume) require_type(image, {ElementType::float32});
  const bool is_same = std::ranges::all_of(spreads, &Spread::suits_same);
  const std::int64_t channels = layer.weights.shape[0];
  Extents shape{image.shape[0]};
  std::vector<Sweep> sweeps;
  for (const Spread& spread : spreads) {
    shape.push_back(is_same ? spread.count
                            : std::max(spread.covered(), spread.first + spread.count));
    sweeps.push_back(spread.sweep);
  }
  shape.push_back(channels);
  const Value filter = is_volume ? builder.transpose(layer.weights, {2, 3, 4, 0, 1})
                                 : channels_last(builder, layer.weights);
  const Value output = builder.add(is_volume ? OpCode::CONV_3D_TRANSPOSE : OpCode::TRANSPOSE_CONV,
                                   {int32_list(shape), filter, channels_last(builder, image),
                                    bias_for(builder, image, layer.weights, layer.bias, channels)},
                                   window_options(sweeps, is_same, layer.activation),
                                   result.value_or(image.encoding()));
  std::vector<Stretch> kept = whole_of(output.shape);
  for (std::size_t i = 0; i < spreads.size() && !is_same; ++i)
    kept[i + 1] = {spreads[i].first, spreads[i].count};
  return channels_first(builder, slice(builder, output, kept));
}

}  // namespace

Values conv_transpose(Node& node) {
  const SpreadAttributes attributes(node);
  const std::int64_t groups = node.integer("group", 1);
  Builder& builder = node.builder();
  const Value image = node.input(0);
  const Value weights = node.input(1);
  check_convolution(image, weights);
  if (weights.shape[0] != image.shape[1]) {
    throw InputError("the weights ", type_and_shape(weights), " do not suit ",
                     type_and_shape(image));
  }
  const std::vector<Spread> spreads = attributes.spreads(image, spatial_extents(weights));
  const Weighting layer = with_followers(
      node, image, {with_outputs_first(builder, weights, groups), node.optional_input(2)},
      {image.rank(), 1});
  const bool is_plain = groups == 1 && std::ranges::all_of(spreads, &Spread::suits_valid);
  return {
      (is_plain ? spread_directly : spread_by_gaps)(builder, image, layer, spreads, node.result())};
}

}  // namespace toolkit::onnx::layers
