#include "plugins/portable/kernels/layers/tkp_layers.h"
#include "plugins/portable/operators/hybrid.hpp"
#include "plugins/portable/operators/layer_parts.hpp"

// It picks the kernel of a family for the operator's arithmetic.
#define WEIGHTED_KERNEL(family, Params, operands)                                     \
  ((operands).sums_wide ? NamedKernel<Params> TKP_KERNEL(family##_s16_wide)           \
                        : kernel_for<Params>((operands).input,                        \
                                             {{TK_FLOAT32, TKP_KERNEL(family##_f32)}, \
                                              {TK_INT8, TKP_KERNEL(family##_s8)},     \
                                              {TK_UINT8, TKP_KERNEL(family##_u8)},    \
                                              {TK_INT16, TKP_KERNEL(family##_s16)}}))

// It does the same for a family that takes int4 weights too.
#define PACKED_OR_WEIGHTED_KERNEL(family, Params, operands)                                            \
  ((operands).filter.type() != TK_INT4 ? WEIGHTED_KERNEL(family, Params, operands)                     \
   : (operands).sums_wide              ? NamedKernel<Params> TKP_KERNEL(family##_s16_wide_by_s4)       \
                                       : kernel_for<Params>((operands).input,                          \
                                                            {{TK_INT8, TKP_KERNEL(family##_s8_by_s4)}, \
                                                             {TK_INT16, TKP_KERNEL(family##_s16_by_s4)}}))

namespace toolkit::plugins::portable {
namespace {

using enum Sharing;

struct Operands {
  sdk::Tensor input;
  sdk::Tensor filter;
  std::size_t bias_input;  // It is 0 if there is none.
  bool sums_wide;
};

void require_scales(const Operands& operands, const sdk::Tensor& output) {
  require_features(operands.input);
  require_features(output);
  if (!is_quantized_type(output)) return;
  for (const float scale : operands.filter.scales()) {
    checked_factor(double{operands.input.scale()} * scale / output.scale(),
                   operands.sums_wide ? 13 : 29);
  }
}

void require_filter_quantization(const sdk::Operator& op, const sdk::Tensor& filter, int axis) {
  const auto is_zero = [](std::int64_t point) { return point == 0; };
  const bool is_symmetric = std::ranges::all_of(filter.zero_points(), is_zero);
  if (filter.scales().size() <= 1) {
    require_one_scale(filter);
    require(is_symmetric || filter.type() == TK_UINT8 ||
                (filter.type() == TK_INT8 && op.name() == "FULLY_CONNECTED"),
            filter.type_name() + " weights must have a zero point of 0");
    return;
  }
  require(filter.type() != TK_UINT8 && is_symmetric,
          "weights with several scales must be signed, with zero points of 0");
  // Runtimes take the scales by output channel, whatever axis the file names.
  expect(std::ssize(filter.scales()) == filter.dim(axis),
         "the weights must have one scale, or one for each output channel");
}

Types weight_types(const sdk::Operator& op, tk_type features) {
  if (features == TK_FLOAT32) return kReal | kHybridWeights;
  if (features == TK_UINT8) return {TK_UINT8};
  if (op.name() == "TRANSPOSE_CONV") return {TK_INT8};
  const bool takes_int16 = features == TK_INT16 && op.name() == "FULLY_CONNECTED";
  return takes_int16 ? Types{TK_INT4, TK_INT8, TK_INT16} : Types{TK_INT4, TK_INT8};
}

Types bias_types(const sdk::Operator& op, tk_type features) {
  if (features != TK_INT16) return {features == TK_FLOAT32 ? TK_FLOAT32 : TK_INT32};
  return op.name() == "TRANSPOSE_CONV" ? Types{TK_INT16, TK_INT32, TK_INT64}
                                       : Types{TK_INT32, TK_INT64};
}

bool has_bias_of(const sdk::Operator& op, const Operands& operands, tk_type type) {
  return operands.bias_input != 0 && op.input(operands.bias_input).type() == type;
}

/// `channel_axis` is the filter's axis of output channels.
Operands checked_operands(const sdk::Operator& op, std::size_t input_index, std::size_t bias_index,
                          int filter_rank, int channel_axis) {
  Operands operands{op.input(input_index), op.input(1), op.has_input(bias_index) ? bias_index : 0};
  const tk_type type = operands.input.type();
  require_weights(operands.filter, weight_types(op, type));
  expect(operands.filter.rank() == filter_rank, "the weights have the wrong number of dimensions");
  auto bias_type = static_cast<tk_type>(op.options().integer("quantized_bias_type"));
  if (operands.bias_input != 0) {
    const sdk::Tensor bias = op.input(bias_index);
    require_type(bias, bias_types(op, type), "the bias");
    expect(bias.elements() == operands.filter.dim(channel_axis),
           "the bias must have one value for each output channel");
    bias_type = bias.type();
  }
  operands.sums_wide =
      type == TK_INT16 && (bias_type != TK_INT32 || operands.filter.type() == TK_INT16);
  if (type != TK_FLOAT32) require_filter_quantization(op, operands.filter, channel_axis);
  require_scales(operands, op.output());
  return operands;
}

template <class T>
std::vector<T> table_of(const sdk::Values& values, std::string_view name) {
  const auto integers = values.integers(name);
  std::vector<T> table(integers.size());
  std::ranges::transform(integers, table.begin(), [](auto value) { return static_cast<T>(value); });
  return table;
}

/// It says how many of a layer's outputs meet every weight.
enum class Coverage { never, sometimes, always };

template <class Params>
void set_weighting(LayerOf<Params>* layer, const sdk::Operator& op, const sdk::Values& values,
                   const Operands& operands, Coverage coverage) {
  const auto [least, most] = real_activation_range(op);
  const bool folds = operands.input.type() == TK_INT8 && coverage != Coverage::never &&
                     values.integer("input_offset") != 0 && values.find("folded_bias") != nullptr;
  if (folds) TKP_SET(layer, weighting.folded_bias, table_of<std::int32_t>(values, "folded_bias"));
  if (!folds || coverage != Coverage::always) {
    TKP_SET(layer, weighting.bias_input, static_cast<std::int64_t>(operands.bias_input));
  } else if (operands.bias_input != 0) {
    layer->unread_inputs.push_back(operands.bias_input);
  }
  if (operands.input.type() == TK_FLOAT32) {
    TKP_SET(layer, weighting.real_least, least);
    TKP_SET(layer, weighting.real_most, most);
    return;
  }
  TKP_SET(layer, weighting.input_offset, values.integer("input_offset"));
  TKP_SET(layer, weighting.filter_offset, values.integer("filter_offset"));
  TKP_SET(layer, weighting.output_offset, values.integer("output_offset"));
  TKP_SET(layer, weighting.least, values.integer("activation_min"));
  TKP_SET(layer, weighting.most, values.integer("activation_max"));
  TKP_SET(layer, weighting.per_channel, operands.filter.scales().size() > 1 ? 1 : 0);
  TKP_SET(layer, weighting.multipliers, table_of<std::int32_t>(values, "multipliers"));
  TKP_SET(layer, weighting.shifts, table_of<std::int8_t>(values, "shifts"));
}

LayerPointer hybrid_conv_layer(const sdk::Operator& op,
                               NamedKernel<tkp_hybrid_conv_params> function,
                               const Operands& operands, const Window& window,
                               std::int64_t group_inputs) {
  auto layer = TKP_LAYER(op, "tkp_hybrid_conv.c", tkp_hybrid_conv_params, function);
  set_window(layer.get(), window);
  set_hybrid_weighting(layer.get(), op, operands.bias_input);
  TKP_SET(layer, group_inputs, group_inputs);
  TKP_SET(layer, group_outputs, window.output_channels / (window.input_channels / group_inputs));
  return layer;
}

LayerPointer build_conv(const sdk::Operator& op, const sdk::Values& values, sdk::Kernel& kernel) {
  const bool is_depthwise = op.name() == "DEPTHWISE_CONV_2D";
  const int channel_axis = is_depthwise ? 3 : 0;
  const Operands operands = checked_operands(op, 0, 2, 4, channel_axis);
  const Window window = window_of(op);
  expect_shape(op.output(), {window.batches, window.rows.output, window.columns.output,
                             operands.filter.dim(channel_axis)});
  const std::int64_t group_inputs = operands.filter.dim(3 - channel_axis);
  const std::int64_t groups = window.input_channels / group_inputs;
  expect(groups > 0 && window.input_channels % group_inputs == 0 &&
             window.output_channels % groups == 0 && (!is_depthwise || group_inputs == 1),
         "the weights do not fit the channels of the input");
  require(operands.input.elements() > 0 || op.output().elements() == 0, "its input is empty");

  if (is_hybrid(op)) {
    // Its range comes from a whole image, so it takes no rows. Nor may one image's outputs cover
    // inputs of the next that no window reads.
    if (window.batches != 1) kernel.inputs[0] = {};
    using Hybrid = NamedKernel<tkp_hybrid_conv_params>;
    return hybrid_conv_layer(
        op,
        is_depthwise ? Hybrid TKP_KERNEL(tkp_hybrid_depthwise) : Hybrid TKP_KERNEL(tkp_hybrid_conv),
        operands, window, group_inputs);
  }
  const auto function = is_depthwise
                            ? PACKED_OR_WEIGHTED_KERNEL(tkp_depthwise, tkp_conv_params, operands)
                            : PACKED_OR_WEIGHTED_KERNEL(tkp_conv, tkp_conv_params, operands);
  const char* source = is_depthwise ? "tkp_depthwise.c" : "tkp_conv.c";
  auto layer = TKP_LAYER(op, source, tkp_conv_params, function);
  set_window(layer.get(), window);
  const bool is_padded = window.reads_padding();
  set_weighting(layer.get(), op, values, operands,
                is_padded ? Coverage::sometimes : Coverage::always);
  TKP_SET(layer, group_inputs, group_inputs);
  TKP_SET(layer, group_outputs, window.output_channels / groups);
  if (has_rows(op.output())) kernel.rows = TK_ROWS_RING;
  return layer;
}

LayerPointer build_transpose_conv(const sdk::Operator& op, const sdk::Values& values,
                                  sdk::Kernel& kernel) {
  const Operands operands = checked_operands(op, 2, 3, 4, 0);
  const Window window = transposed_window_of(op);
  expect_shape(operands.input,
               {window.batches, window.rows.input, window.columns.input, window.input_channels});
  expect_shape(op.output(),
               {window.batches, window.rows.output, window.columns.output, window.output_channels});
  if (is_hybrid(op)) {
    LayerPointer layer = hybrid_conv_layer(op, TKP_KERNEL(tkp_hybrid_transpose_conv), operands,
                                           window, window.input_channels);
    layer->unread_inputs.push_back(0);
    return layer;
  }
  auto function = WEIGHTED_KERNEL(tkp_transpose_conv, tkp_conv_params, operands);
  if (has_bias_of(op, operands, TK_INT16))
    function = TKP_KERNEL(tkp_transpose_conv_s16_wide_plus_s16);
  auto layer = TKP_LAYER(op, "tkp_transpose_conv.c", tkp_conv_params, function);
  layer->unread_inputs.push_back(0);
  set_window(layer.get(), window);
  set_weighting(layer.get(), op, values, operands, Coverage::never);
  if (has_rows(operands.input) && has_rows(op.output())) {
    kernel.rows = TK_ROWS_RING;
    kernel.flags |= TK_KERNEL_GENERAL_ROWS;
  }
  return layer;
}

NamedKernel<tkp_dense_params> dense_kernel(const sdk::Operator& op, const Operands& operands) {
  if (operands.filter.type() != TK_INT16)
    return PACKED_OR_WEIGHTED_KERNEL(tkp_dense, tkp_dense_params, operands);
  if (has_bias_of(op, operands, TK_INT32)) return TKP_KERNEL(tkp_dense_s16_wide_by_s16_plus_s32);
  return TKP_KERNEL(tkp_dense_s16_wide_by_s16);
}

LayerPointer build_dense(const sdk::Operator& op, const sdk::Values& values, sdk::Kernel& kernel) {
  const Operands operands = checked_operands(op, 0, 2, 2, 0);
  require(op.options().integer("weights_format") == 0, "its weights are shuffled");
  const std::int64_t units = operands.filter.dim(0);
  const std::int64_t depth = operands.filter.dim(1);
  const std::int64_t batches = operands.input.elements() / depth;
  expect(operands.input.elements() % depth == 0 && op.output().dim(-1) == units &&
             op.output().elements() == batches * units,
         "the weights do not fit the input and the output");
  const auto sized = [&](auto layer) {
    TKP_SET(layer, batches, batches);
    TKP_SET(layer, depth, depth);
    TKP_SET(layer, units, units);
    return layer;
  };
  if (is_hybrid(op)) {
    auto layer = TKP_LAYER_OF(op, "tkp_hybrid_dense.c", tkp_hybrid_dense_params, tkp_hybrid_dense);
    set_hybrid_weighting(layer.get(), op, operands.bias_input);
    return sized(std::move(layer));
  }
  const auto function = dense_kernel(op, operands);
  auto layer = sized(TKP_LAYER(op, "tkp_dense.c", tkp_dense_params, function));
  set_weighting(layer.get(), op, values, operands, Coverage::always);
  if (batches == 1 && has_rows(operands.input)) {
    TKP_SET(layer, row_size, depth / operands.input.dim(1));
    accumulate_rows(kernel, units * (operands.sums_wide ? 8 : 4));
  }
  return layer;
}

/// This is one side of a product: its lines become the rows or the columns of the result.
struct Matrices {
  Extents batches;
  Extents batch_steps;
  std::int64_t lines;
  std::int64_t depth;
  std::int64_t line_step;
  std::int64_t depth_step;
};

Matrices matrices_of(const sdk::Tensor& tensor, bool depth_is_last) {
  expect(tensor.rank() >= 2, "its operands must have at least 2 dimensions");
  require(tensor.rank() <= TKP_MATMUL_BATCH_AXES + 2, "it has more than 3 batch dimensions");
  Extents shape = extents_of(tensor);
  shape.insert(shape.begin(), TKP_MATMUL_BATCH_AXES + 2 - shape.size(), 1);
  Extents steps = strides_of(shape, 1);
  const std::size_t line = TKP_MATMUL_BATCH_AXES + (depth_is_last ? 0 : 1);
  const std::size_t depth = TKP_MATMUL_BATCH_AXES + (depth_is_last ? 1 : 0);
  Matrices result{{}, {}, shape[line], shape[depth], steps[line], steps[depth]};
  for (std::size_t axis = 0; axis < TKP_MATMUL_BATCH_AXES; ++axis) {
    result.batches.push_back(shape[axis]);
    result.batch_steps.push_back(shape[axis] == 1 ? 0 : steps[axis]);
  }
  return result;
}

NamedKernel<tkp_matmul_params> matmul_kernel(const Operands& operands) {
  if (operands.filter.type() != operands.input.type()) return TKP_KERNEL(tkp_matmul_s16_wide_by_s8);
  return kernel_for<tkp_matmul_params>(operands.input,
                                       {{TK_FLOAT32, TKP_KERNEL(tkp_matmul_f32)},
                                        {TK_INT8, TKP_KERNEL(tkp_matmul_s8)},
                                        {TK_UINT8, TKP_KERNEL(tkp_matmul_u8)},
                                        {TK_INT16, TKP_KERNEL(tkp_matmul_s16_wide)}});
}

LayerPointer build_matmul(const sdk::Operator& op, const sdk::Values& values,
                          sdk::Kernel& /*kernel*/) {
  const Operands operands{op.input(0), op.input(1), 0, op.input(0).type() == TK_INT16};
  const tk_type type = operands.input.type();
  require_weights(operands.filter, {type, type == TK_UINT8 ? type : TK_INT8});
  if (!is_hybrid(op)) require_features(operands.filter);
  require_scales(operands, op.output());
  const Matrices left = matrices_of(op.input(0), !op.options().flag("adj_x"));
  const Matrices right = matrices_of(op.input(1), op.options().flag("adj_y"));
  expect(left.depth == right.depth, "the inner dimensions of its operands differ");
  Extents batches;
  for (std::size_t axis = 0; axis < TKP_MATMUL_BATCH_AXES; ++axis) {
    batches.push_back(left.batches[axis] == 1 ? right.batches[axis] : left.batches[axis]);
    expect(right.batches[axis] == 1 || right.batches[axis] == batches[axis],
           "the batch dimensions of its operands do not broadcast");
  }
  Extents shape(batches.end() - (std::max(op.input(0).rank(), op.input(1).rank()) - 2),
                batches.end());
  shape.push_back(left.lines);
  shape.push_back(right.lines);
  expect_shape(op.output(), shape);

  const auto sized = [&](auto layer) {
    TKP_SET(layer, batches, batches);
    TKP_SET(layer, rows, left.lines);
    TKP_SET(layer, columns, right.lines);
    TKP_SET(layer, depth, left.depth);
    TKP_SET(layer, left.batch_steps, left.batch_steps);
    TKP_SET(layer, left.line_step, left.line_step);
    TKP_SET(layer, left.depth_step, left.depth_step);
    TKP_SET(layer, right.batch_steps, right.batch_steps);
    TKP_SET(layer, right.line_step, right.line_step);
    TKP_SET(layer, right.depth_step, right.depth_step);
    return layer;
  };
  if (is_hybrid(op)) {
    require(operands.filter.scales().size() <= 1 ||
                operands.filter.raw().quantized_axis ==
                    operands.filter.rank() - (op.options().flag("adj_y") ? 2 : 1),
            "the weights must have one scale, or one for each output channel");
    auto layer =
        TKP_LAYER_OF(op, "tkp_hybrid_dense.c", tkp_hybrid_matmul_params, tkp_hybrid_matmul);
    set_hybrid_weighting(layer.get(), op, 0);
    return sized(std::move(layer));
  }
  const auto function = matmul_kernel(operands);
  auto layer = sized(TKP_LAYER(op, "tkp_matmul.c", tkp_matmul_params, function));
  set_weighting(layer.get(), op, values, operands, Coverage::never);
  return layer;
}

constexpr Record kLayerRecords[] = {
    built<build_conv>("CONV_2D", "T..>T", kFeatures, window),
    built<build_conv>("DEPTHWISE_CONV_2D", "T..>T", kFeatures, window),
    built<build_dense>("FULLY_CONNECTED", "T..>T", kFeatures),
    built<build_transpose_conv>("TRANSPOSE_CONV", "..T.>T", kFeatures),
    built<build_matmul>("BATCH_MATMUL", "T.>T", kFeatures),
};

}  // namespace

std::span<const Record> layer_records() { return kLayerRecords; }

}  // namespace toolkit::plugins::portable
