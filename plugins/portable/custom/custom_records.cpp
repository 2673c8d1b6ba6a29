// These records go by the name of a custom operator. Another operator may have the same name, so
// whatever does not fit the usual definition is declined, and is no error.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "plugins/options/custom_options.hpp"
#include "plugins/portable/kernels/custom/tkp_custom.h"
#include "plugins/portable/operators/layer_parts.hpp"

namespace toolkit::plugins::portable {
namespace {

constexpr const char* kCustomCosts = "portable_custom";

/// One scan of the scores finds this many candidates for each box that is wanted, or the least.
constexpr std::int64_t kCandidatesPerBox = 4;
constexpr std::int64_t kLeastCandidates = 32;

void require_shape(const sdk::Tensor& tensor, const Extents& shape, const std::string& what) {
  require(std::ranges::equal(tensor.shape(), shape), "the shape of " + what + " does not fit");
}

void set_encoding(LayerOf<tkp_detect_params>& layer, tkp_encoding& encoding,
                  const std::string& name, const sdk::Tensor& tensor) {
  require_type(tensor, kRealOrEightBit, "the " + name);
  if (tensor.type() == TK_FLOAT32) return;
  require_one_scale(tensor);
  layer.set(encoding.type, (name + ".type").c_str(),
            tensor.type() == TK_INT8 ? TKP_ENCODED_S8 : TKP_ENCODED_U8);
  layer.set(encoding.zero_point, (name + ".zero_point").c_str(), tensor.zero_point());
  layer.set(encoding.scale, (name + ".scale").c_str(), tensor.scale());
}

LayerPointer build_detection(const sdk::Operator& op, const sdk::Values& /*values*/,
                             sdk::Kernel& kernel) {
  require(op.has_input(0) && op.has_input(1) && op.has_input(2), "it needs three inputs");
  const sdk::Tensor offsets = op.input(0);
  const sdk::Tensor scores = op.input(1);
  require(offsets.rank() == 3 && scores.rank() == 3 && offsets.dim(0) == 1 && offsets.dim(2) >= 4,
          "boxes and scores must have 3 dimensions and batch 1, and each box at least 4 values");
  const CustomOptions options(op);
  const std::int64_t anchors = offsets.dim(1);
  const std::int64_t classes = options.count("num_classes");
  const std::int64_t most = options.count("max_detections");
  const std::int64_t rows_per_box = options.count("max_classes_per_detection");
  const std::int64_t rows = most * rows_per_box;
  require_shape(scores, {1, anchors, scores.dim(2) > classes ? classes + 1 : classes},
                "the scores");
  require_shape(op.input(2), {anchors, 4}, "the anchors");
  const Extents results[] = {{1, rows, 4}, {1, rows}, {1, rows}, {1}};
  for (std::size_t i = 0; i < std::size(results); ++i)
    require_shape(op.output(i), results[i], "output " + std::to_string(i));
  const float overlap = options.real("nms_iou_threshold");
  require(overlap > 0 && overlap <= 1, "nms_iou_threshold must be above 0, and at most 1");

  const bool is_regular = options.flag("use_regular_nms");
  const bool limits_classes = is_regular && options.has("detections_per_class");
  const std::int64_t per_class = limits_classes ? options.count("detections_per_class") : 100;
  const std::int64_t wanted = is_regular ? std::min(most, per_class) : most;
  const std::int64_t batch = std::min(std::max(kCandidatesPerBox * wanted, kLeastCandidates),
                                      std::max<std::int64_t>(anchors, 1));
  kernel.buffers.push_back({.role = "candidates",
                            .size = batch * sizeof(tkp_candidate),
                            .alignment = alignof(tkp_candidate)});

  auto layer = is_regular ? TKP_LAYER_OF(op, "tkp_detect.c", tkp_detect_params, tkp_detect_regular)
                          : TKP_LAYER_OF(op, "tkp_detect.c", tkp_detect_params, tkp_detect_fast);
  layer->cost_family = kCustomCosts;
  set_encoding(*layer, layer->params.offsets, "offsets", offsets);
  set_encoding(*layer, layer->params.scores, "scores", scores);
  set_encoding(*layer, layer->params.anchors, "anchors", op.input(2));
  TKP_SET(layer, anchor_count, anchors);
  TKP_SET(layer, offset_step, offsets.dim(2));
  TKP_SET(layer, score_step, scores.dim(2));
  TKP_SET(layer, classes, classes);
  TKP_SET(layer, most_boxes, most);
  TKP_SET(layer, most_per_class, wanted);
  TKP_SET(layer, rows_per_box, rows_per_box);
  TKP_SET(layer, batch, batch);
  TKP_SET(layer, least_score, options.real("nms_score_threshold"));
  TKP_SET(layer, most_overlap, overlap);
  const auto scale = [&](const char* key) {
    require(std::isnormal(options.real(key)),
            "its option " + std::string(key) + " is missing or 0");
    return options.real(key);
  };
  TKP_SET(layer, y_scale, scale("y_scale"));
  TKP_SET(layer, x_scale, scale("x_scale"));
  TKP_SET(layer, h_scale, scale("h_scale"));
  TKP_SET(layer, w_scale, scale("w_scale"));
  return layer;
}

/// MediaPipe stores this C struct, and leaves what follows it unset.
struct PoolOptions {
  std::int32_t padding;  // SAME is 1, and VALID 2.
  std::int32_t stride_w, stride_h;
  std::int32_t filter_w, filter_h;
  std::int32_t activation;
};

PoolOptions pool_options(const sdk::Operator& op) {
  PoolOptions options{};
  require(op.custom_options().size() >= sizeof options, "its options are not those of a pool");
  std::memcpy(&options, op.custom_options().data(), sizeof options);
  require(options.padding <= 2 && std::min({options.padding, options.stride_w, options.stride_h,
                                            options.filter_w, options.filter_h}) > 0,
          "its padding, a stride or its filter's size is out of range");
  require(product({options.filter_w, options.filter_h}) <= 1 << 20,
          "its window has more taps than a float index tells apart");
  require(op.input(0).rank() == 4, "the input must have 4 dimensions");
  return options;
}

WindowAxis centred_axis(std::int64_t large, std::int64_t small, std::int64_t taps,
                        std::int64_t stride) {
  const std::int64_t padding = std::max<std::int64_t>((small - 1) * stride + taps - large, 0) / 2;
  return {large, small, taps, stride, 1, padding};
}

Window pool_window(const PoolOptions& options, const Extents& large, const Extents& small) {
  return {large[0], centred_axis(large[1], small[1], options.filter_h, options.stride_h),
          centred_axis(large[2], small[2], options.filter_w, options.stride_w), large[3], large[3]};
}

LayerPointer build_pool_with_indices(const sdk::Operator& op, const sdk::Values& /*values*/,
                                     sdk::Kernel& /*kernel*/) {
  const PoolOptions options = pool_options(op);
  const Extents large = extents_of(op.input(0));
  const auto places = [&](std::int64_t size, std::int64_t taps, std::int64_t stride) {
    return std::max<std::int64_t>(size - (options.padding == 1 ? 1 : taps) + stride, 0) / stride;
  };
  const Extents small{large[0], places(large[1], options.filter_h, options.stride_h),
                      places(large[2], options.filter_w, options.stride_w), large[3]};
  require_shape(op.output(0), small, "the output");
  require_shape(op.output(1), small, "the indices");
  const auto [least, most] = real_activation_range(options.activation);
  auto layer =
      TKP_LAYER_OF(op, "tkp_indexed_pool.c", tkp_indexed_pool_params, tkp_pool_with_indices);
  layer->cost_family = kCustomCosts;
  set_window(layer.get(), pool_window(options, large, small));
  TKP_SET(layer, least, least);
  TKP_SET(layer, most, most);
  return layer;
}

LayerPointer build_unpool(const sdk::Operator& op, const sdk::Values& /*values*/,
                          sdk::Kernel& /*kernel*/) {
  const PoolOptions options = pool_options(op);
  const Extents small = extents_of(op.input(0));
  const Extents large{small[0], small[1] * options.filter_h, small[2] * options.filter_w, small[3]};
  require_shape(op.input(1), small, "the indices");
  require_shape(op.output(), large, "the output");
  auto layer = TKP_LAYER_OF(op, "tkp_indexed_pool.c", tkp_indexed_pool_params, tkp_unpool);
  layer->cost_family = kCustomCosts;
  set_window(layer.get(), pool_window(options, large, small));
  return layer;
}

/// The host sets "every_run" once it has seen to the cycles, with an IF around what follows.
LayerPointer build_circular_buffer(const sdk::Operator& op, const sdk::Values& /*values*/,
                                   sdk::Kernel& /*kernel*/) {
  const sdk::Tensor rows = op.output();
  require(rows.rank() == 4 && rows.size() != 0, "the output must have 4 dimensions, none empty");
  require_shape(op.input(0), {rows.dim(0), 1, rows.dim(2), rows.dim(3)}, "the input");
  require(op.options().flag("every_run") && rows.is_variable(),
          "it ends some runs early, which needs it in the main subgraph, among the first 16 that "
          "do, and no variable that is used both before and after it",
          "use --runtime tflm");
  const auto row_bytes = static_cast<std::int64_t>(op.input(0).size()) / rows.dim(0);
  auto layer = TKP_LAYER_OF(op, "tkp_shift_in.c", tkp_shift_in_params, tkp_shift_in);
  layer->cost_family = kCustomCosts;
  TKP_SET(layer, batches, rows.dim(0));
  TKP_SET(layer, kept_bytes, (rows.dim(1) - 1) * row_bytes);
  TKP_SET(layer, row_bytes, row_bytes);
  return layer;
}

/// The host makes a TRANSPOSE_CONV of every one that is well formed.
void decline_transpose_with_bias(const sdk::Operator& /*op*/, sdk::Kernel& /*kernel*/) {
  throw Unsupported(
      "it needs an image, a filter and a bias, with a padding and two strides for options");
}

constexpr Record kCustomRecords[] = {
    built<build_circular_buffer>("CIRCULAR_BUFFER", "T>T", kFeatures),
    {"Convolution2DTransposeBias", ".*>.*", {}, Sharing::none, decline_transpose_with_bias},
    built<build_pool_with_indices>("MaxPoolingWithArgmax2D", "f>ff", kReal),
    built<build_unpool>("MaxUnpooling2D", "ff>f", kReal),
    built<build_detection>("TFLite_Detection_PostProcess", "...>ffff", kReal),
};

}  // namespace

std::span<const Record> custom_records() { return kCustomRecords; }

}  // namespace toolkit::plugins::portable
