// These are CONV_3D and CONV_3D_TRANSPOSE.

#include <array>
#include <string>

#include "plugins/costs/windows.hpp"
#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/kernels/volume/tkp_volume.h"
#include "plugins/portable/operators/layer_parts.hpp"
#include "plugins/portable/record.hpp"

namespace toolkit::plugins::portable {
namespace {

constexpr int kVolumeRank = 5;

/// It returns one axis of the convolution from `wide` to `narrow`, and checks the latter's extent.
WindowAxis volume_axis(const sdk::Operator& op, const sdk::Tensor& wide, const sdk::Tensor& narrow,
                       int index) {
  const std::string letter(1, "dhw"[index]);
  WindowAxis axis{.input = wide.dim(index + 1),
                  .output = narrow.dim(index + 1),
                  .taps = op.input(1).dim(index),
                  .stride = op.options().integer("stride_" + letter),
                  .dilation = op.options().integer("dilation_" + letter + "_factor", 1),
                  .padding = 0};
  expect(axis.stride >= 1 && axis.dilation >= 1, "its strides and dilations must be positive");
  const std::int64_t padding = op.options().integer("padding");
  expect(padding == TK_PADDING_SAME || padding == TK_PADDING_VALID,
         "its padding is neither SAME nor VALID");
  const std::int64_t lost = padding == TK_PADDING_SAME ? 0 : (axis.taps - 1) * axis.dilation;
  expect(
      axis.output == std::max<std::int64_t>(axis.input - lost + axis.stride - 1, 0) / axis.stride,
      "the sizes of its input and output do not fit its window");
  if (padding == TK_PADDING_SAME) axis.padding = std::max<std::int64_t>(axis.overhang(), 0) / 2;
  return axis;
}

LayerPointer build_volume(const sdk::Operator& op, const sdk::Values& /*values*/,
                          sdk::Kernel& /*kernel*/) {
  const bool is_transposed = op.name() == "CONV_3D_TRANSPOSE";
  const sdk::Tensor input = op.input(is_transposed ? 2 : 0);
  const sdk::Tensor filter = op.input(1);
  const sdk::Tensor output = op.output();
  const std::size_t bias = is_transposed ? 3 : 2;
  expect(
      input.rank() == kVolumeRank && filter.rank() == kVolumeRank && output.rank() == kVolumeRank,
      "input, weights and output must have 5 dimensions");
  require_weights(filter, kReal);
  const std::int64_t inputs = filter.dim(is_transposed ? 4 : 3);
  const std::int64_t outputs = filter.dim(is_transposed ? 3 : 4);
  require(input.dim(4) == inputs || input.dim(4) % inputs != 0, "it has groups of channels");
  expect(input.dim(4) == inputs && output.dim(4) == outputs && output.dim(0) == input.dim(0),
         "the weights do not fit the input and the output");
  expect(!op.has_input(bias) || op.input(bias).elements() == outputs,
         "the bias must have one value for each output channel");

  std::array<WindowAxis, 3> axes{};
  for (int index = 0; WindowAxis & axis : axes) {
    axis = volume_axis(op, is_transposed ? output : input, is_transposed ? input : output, index++);
    if (is_transposed) std::swap(axis.input, axis.output);
  }
  auto layer = is_transposed
                   ? TKP_LAYER_OF(op, "tkp_volume.c", tkp_volume_params, tkp_transpose_conv_3d_f32)
                   : TKP_LAYER_OF(op, "tkp_volume.c", tkp_volume_params, tkp_conv_3d_f32);
  require_modest_window({1, axes[0], axes[0], 1, 1});
  set_window(layer.get(), {input.dim(0), axes[1], axes[2], inputs, outputs});
  set_axis(layer.get(), layer->params.planes, "planes", axes[0]);
  if (op.has_input(bias)) TKP_SET(layer, bias_input, static_cast<std::int64_t>(bias));
  TKP_SET(layer, real_least, real_activation_range(op).first);
  TKP_SET(layer, real_most, real_activation_range(op).second);
  if (is_transposed) layer->unread_inputs = {0};
  return layer;
}

void count_volume(const tkp_volume_params& p, const Counting& c) {
  const tkp_window& window = p.window;
  const bool is_transposed = c.is("tkp_transpose");
  const auto taps = [&](tkp_window_axis axis) {
    if (is_transposed) std::swap(axis.input, axis.output);
    return costs::coverage_of(axis).taps;
  };
  const double columns = 1.0 * window.batches * window.columns.output;
  const double voxels = columns * window.rows.output * p.planes.output;
  const double met = window.batches * taps(p.planes) * taps(window.rows) * taps(window.columns);
  c.work.stream(c.op.input(1).size(), met / p.planes.taps / window.rows.taps / window.columns.taps);
  c.work.count("pixels", voxels);
  c.work.count("outputs", voxels * window.output_channels);
  c.work.count("tried_rows", columns * window.rows.output * taps(p.planes) * window.rows.taps);
  c.work.count("tried_taps", columns * taps(p.planes) * taps(window.rows) * window.columns.taps);
  c.work.count("taps", met);
  c.work.count("runs", met * (is_transposed ? window.output_channels : window.input_channels));
  c.work.count("macs", met * window.input_channels * window.output_channels);
}

constexpr Record kVolumeRecords[] = {
    built<build_volume>("CONV_3D", "TTt>T", kReal),
    built<build_volume>("CONV_3D_TRANSPOSE", "iTTt>T", kReal),
};

}  // namespace

std::span<const Record> volume_records() { return kVolumeRecords; }

void count_volume_work(const Counting& counting) { counting.with(count_volume); }

}  // namespace toolkit::plugins::portable
